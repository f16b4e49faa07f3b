/** Counting things in words, and shortening long texts. */

export const counted = (count, noun, plural = `${noun}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

/** Give the place at or before `end` where a text can be cut: at a space, if one is near. */
export function cutPoint(text, end) {
  if (end >= text.length) return text.length;
  const space = text.lastIndexOf(" ", end);
  if (space > 0 && space > end - 20) return space;
  const isInsideCharacter = text.codePointAt(end - 1) > 0xffff;
  return isInsideCharacter ? end - 1 : end;
}

export const shortened = (text, length) =>
  text.length <= length ? text : `${text.slice(0, cutPoint(text, length - 1))}…`;
