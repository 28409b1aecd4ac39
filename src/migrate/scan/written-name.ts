import { isDefaultNamespace } from '../../naming/namespace-name.js';
import type { Source, WrittenName } from './diagnostic.js';
import {
  hasKnownCluster,
  isConcatenated,
  isLiteral,
  percentDecoded,
  readSegments,
  v1NamespaceOf,
} from './segments.js';

/** Plain, escaped as in JSON, and percent-encoded. */
const DOMAIN = /persistent(?::|%3[Aa])(\/|\\\/|%2[Ff])\1/g;
/** One more word is part of a quoted name. Several are a sentence. */
const LAST_WORD = / [\p{L}\p{N}\ufffd_.-]{1,100}(?=(["']))/uy;

export function* namesIn({ text, clusters }: Source): Iterable<WrittenName> {
  for (const match of text.matchAll(DOMAIN)) {
    const domain =
      match.index >= 4 && text.startsWith('non-', match.index - 4) ? 'non-persistent' : 'persistent';
    const offset = match.index + 'persistent'.length - domain.length;
    const separator = match[1] ?? '/';
    const start = match.index + match[0].length;
    const read = readSegments(text, start, separator);
    const end = start + read.segments.join(separator).length;
    const segments = read.segments.with(-1, lastSegment(text, offset, end, read.segments.at(-1) ?? ''));
    const prefix = text.slice(offset, start);
    const reading = readingOf(segments, read.continues, clusters);
    const isWhole = !read.continues && segments.length >= 3 && segments.every(isLiteral);
    const decoded = separator.startsWith('%') ? segments.map(percentDecoded) : segments;
    yield {
      reading,
      domain,
      segments,
      withoutCluster: prefix + segments.toSpliced(1, 1).join(separator),
      place: {
        offset,
        found: prefix + segments.join(separator),
        topic: isWhole ? `${domain}://${decoded.join('/')}` : undefined,
        v1Namespace: reading === 'v2' ? undefined : v1NamespaceOf(segments),
      },
    };
  }
}

/** What opens the name tells where it ends: at Markdown's emphasis, or at a quote. */
function lastSegment(text: string, offset: number, end: number, segment: string): string {
  const opener = text[offset - 1];
  if (opener === '*') return segment.replace(/\*{1,3}$/, '');
  if (opener === '_') return segment.replace(/_{1,3}$/, '');
  LAST_WORD.lastIndex = end;
  const word = LAST_WORD.exec(text);
  return word && word[1] === opener && segment !== '' ? segment + word[0] : segment;
}

function readingOf(
  segments: readonly string[],
  continues: boolean,
  clusters: ReadonlySet<string>,
): WrittenName['reading'] {
  const [tenant, second = '', third] = segments;
  const isKnown = hasKnownCluster(segments, clusters);
  if (segments.length < 4) return isKnown && third === '' && continues ? 'built' : 'v2';
  if (isDefaultNamespace(tenant, second)) return segments[3] === '' && !continues ? 'v2' : 'slash';
  if (!isLiteral(second) || segments.slice(0, 3).some(isConcatenated)) return 'built';
  if (segments.length > 4) return 'slash';
  return isKnown ? 'v1' : 'ambiguous';
}
