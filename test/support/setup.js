// tap imports this before each test file. The pool's threads would otherwise each load tap's
// module hooks, which takes longer than most tests do.
delete process.env.NODE_OPTIONS;
