/** Estimates, for when the provider reports no count. */
export const CHARACTERS_PER_TOKEN = 4;
export const TOKENS_PER_IMAGE = 1500;

export function tokensIn(characters: number): number {
  return Math.ceil(characters / CHARACTERS_PER_TOKEN);
}
