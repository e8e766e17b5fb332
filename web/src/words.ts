// Values as people read and type them.

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** "hepatic_nodule" as "Hepatic nodule". */
export const words = (name: string): string => capitalised(name.replaceAll("_", " "));

export const sentence = (text: string): string => capitalised(/[.?!]$/.test(text) ? text : `${text}.`);

export const messageOf = (error: unknown): string => sentence(error instanceof Error ? error.message : String(error));

export interface Limits {
  min: number;
  max: number;
  whole?: boolean;
}

/** A typed number, with a decimal point or comma; null for an empty field. Throws what to tell the user. */
export function parseNumber(text: string, { min, max, whole }: Limits): number | null {
  const typed = text.trim().replace(",", ".");
  if (!typed) return null;
  const value = /^-?(\d+\.?\d*|\.\d+)$/.test(typed) ? Number(typed) : Number.NaN;
  if (value >= min && value <= max && (!whole || Number.isInteger(value))) return value;
  throw new Error(`Enter a ${whole ? "whole " : ""}number from ${min} to ${max}.`);
}
