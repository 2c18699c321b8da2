export function exponentiate(values: Float32Array, scale: number): void {
  for (let index = 0; index < values.length; index++)
    values[index] = Math.exp(scale * values[index]);
}
