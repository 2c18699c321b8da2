// The gamma function's logarithm and its first two derivatives, for x > 0. Each applies its
// recurrence until x reaches SERIES_FROM, where its asymptotic series is accurate to about 1e-9.

const SERIES_FROM = 6;

export function logGamma(x: number): number {
  let product = 1;
  let y = x;
  for (; y < SERIES_FROM; y++) product *= y;
  const r = 1 / (y * y);
  const series = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r / 1680))) / y;
  return (y - 0.5) * Math.log(y) - y + Math.log(2 * Math.PI) / 2 + series - Math.log(product);
}

export function digamma(x: number): number {
  let steps = 0;
  let y = x;
  for (; y < SERIES_FROM; y++) steps += 1 / y;
  const r = 1 / (y * y);
  return Math.log(y) - 0.5 / y - r * (1 / 12 - r * (1 / 120 - r * (1 / 252 - r / 240))) - steps;
}

function trigamma(x: number): number {
  let steps = 0;
  let y = x;
  for (; y < SERIES_FROM; y++) steps += 1 / (y * y);
  const r = 1 / (y * y);
  return (1 + 0.5 / y + r * (1 / 6 - r * (1 / 30 - r * (1 / 42 - r / 30)))) / y + steps;
}

/** Newton's method, from the starting point in Minka's "Estimating a Dirichlet distribution". */
export function inverseDigamma(value: number): number {
  let x = value >= -2.22 ? Math.exp(value) + 0.5 : -1 / (value - digamma(1));
  for (let step = 0; step < 4; step++) x -= (digamma(x) - value) / trigamma(x);
  return x;
}
