// Packages that the build scripts use, and that carry no types.

declare module '@img/sharp-libvips-dev/include' {
  const folder: string;
  export = folder;
}
