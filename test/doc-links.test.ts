import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const root = fileURLToPath(new URL('..', import.meta.url));
const filesIn = (folder, recursive) =>
  readdirSync(join(root, folder), { recursive }).map((name) => join(folder, name));
const pages = [
  ...filesIn('docs', true),
  ...['.', 'examples', 'interop', 'test/releases'].flatMap((folder) => filesIn(folder, false)),
].filter((path) => path.endsWith('.md'));

const proseOf = (path) => readFileSync(path, 'utf8').replace(/^ *```[\s\S]*?^ *```/gm, '');

/** The anchors that GitHub gives a page's headings. */
const anchorsOf = (path) =>
  [...proseOf(path).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );

function resolves(page, link) {
  const [file, anchor] = link.split('#');
  const target = file === '' ? join(root, page) : join(root, dirname(page), file);
  return existsSync(target) && (anchor === undefined || anchorsOf(target).includes(anchor));
}

test('every relative link in the Markdown leads to a file and a heading that exist', () => {
  const links = pages.flatMap((page) =>
    [...proseOf(join(root, page)).matchAll(/(?:\]\(|src=")(?![a-z]+:)([^\s)"]+)/g)].map(([, link]) => ({
      page,
      link,
    })),
  );
  expect(links.length).toBeGreaterThan(100);
  expect(links.filter(({ page, link }) => !resolves(page, link))).toEqual([]);
});
