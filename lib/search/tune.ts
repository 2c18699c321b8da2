export const P = (name: string, value: number) => Number(process.env[name] ?? value);
