import { isDefaultNamespace } from '../../naming/namespace-name.js';

const MAX_SEGMENTS = 16;
const MAX_PIECES = 1024;

const CONCATENATION = String.raw`["'][ \t]{0,8}\+[^"'\r\n;]{1,100}\+[ \t]{0,8}["']`;
const PLACEHOLDER = String.raw`\{\{[^{}\r\n]{1,100}\}\}|[$#]?\{[^{}\r\n"]{0,100}\}|[$%]\([^()\r\n]{1,100}\)|<[\w-]{1,100}>`;
/** U+FFFD may stand for a letter of another encoding, so a name is not cut short at it. */
const CHARACTER = String.raw`[\p{L}\p{N}\p{M}\ufffd_=:.*+$@~!^%-]`;
const segmentOf = (character: string): RegExp =>
  new RegExp(`(?:${CONCATENATION}|${PLACEHOLDER}|${character}){0,${MAX_PIECES}}`, 'uy');
const PLAIN_SEGMENT = segmentOf(CHARACTER);
/** Ends at an encoded slash, comma, quote or ampersand. */
const ENCODED_SEGMENT = segmentOf(`(?!%2[FfCc267])${CHARACTER}`);

/** A variable, a format directive or a pattern. `%2F` is none, but `%02d` is. */
const NOT_LITERAL = /["'{<(*+$^]|%(?![\dA-Fa-f]{2})|%0\d[dsx]|^:|^\.{3}$/;
/** What follows a name that a pattern or an expression goes on with. */
const CONTINUATION = /[[(]|\\[dwS.]|["'`][ \t]{0,8}(?:\+|\.[ \t]{0,8}\$|\|\|)|"\$/y;

export interface Segments {
  /** As written. The last is empty after a trailing separator. */
  readonly segments: readonly string[];
  /** Whether more is added to it when the program runs. */
  readonly continues: boolean;
}

/** Reads a bounded stretch, so that the whole scan stays linear. A slash inside a placeholder splits nothing. */
export function readSegments(text: string, start: number, separator: string): Segments {
  const pattern = separator.startsWith('%') ? ENCODED_SEGMENT : PLAIN_SEGMENT;
  const segments: string[] = [];
  let at = start;
  for (;;) {
    pattern.lastIndex = at;
    const segment = pattern.exec(text)?.[0] ?? '';
    at += segment.length;
    if (segment === '' || segments.length === MAX_SEGMENTS || !text.startsWith(separator, at)) {
      CONTINUATION.lastIndex = at;
      const continues = CONTINUATION.test(text);
      return { segments: [...segments, continues ? segment : withoutPunctuation(segment)], continues };
    }
    segments.push(segment);
    at += separator.length;
  }
}

/** The end of a sentence, or the colon of a YAML key. */
function withoutPunctuation(segment: string): string {
  return segment.replace(/(?<=[^.:!])[.:!]$/, '');
}

export function isLiteral(segment: string): boolean {
  return segment !== '' && !NOT_LITERAL.test(segment);
}

export function isConcatenated(segment: string): boolean {
  return /^[^{]*["']/.test(segment);
}

export function hasKnownCluster(
  [tenant, cluster = '']: readonly string[],
  clusters: ReadonlySet<string>,
): boolean {
  return clusters.has(cluster) && !isDefaultNamespace(tenant, cluster);
}

/** Undefined unless the second segment could be a cluster. */
export function v1NamespaceOf(segments: readonly string[]): string[] | undefined {
  const [tenant, cluster = '', namespace] = segments;
  return namespace && isLiteral(cluster) && !isDefaultNamespace(tenant, cluster)
    ? segments.slice(0, 3)
    : undefined;
}

export function clusterAdvice([, cluster = '']: readonly string[], isKnown: boolean): string {
  if (!isKnown) return isLiteral(cluster) ? ` If '${cluster}' is a cluster, give --cluster ${cluster}.` : '';
  return cluster === 'global' ? " The namespace's replication list must carry over." : '';
}

export function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
