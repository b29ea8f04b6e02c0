/** The source of a regular expression that matches exactly `text`. Node 20 has no `RegExp.escape`. */
export function literal(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}
