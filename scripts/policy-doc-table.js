/** The policy table of docs/reference/compatibility.md, made with the two tools of doc-regions.js. */
export async function policyDocTable(importSource, table) {
  const { POLICIES } = await importSource('src/policy/policy-table.ts');
  const code = (text) => (text ? `\`${text}\`` : '');
  const nouns = ({ noun }) =>
    (typeof noun === 'string' ? [noun] : Object.values(noun)).map((spellings) =>
      code(spellings.split(' ')[0]),
    );
  return table(
    ['Policy', 'Effect', 'Namespace route', 'Topic route', 'Commands', 'Field in the document'],
    POLICIES.map(({ name, summary, effect, namespace, topic, cli }) => [
      summary[0].toUpperCase() + summary.slice(1),
      effect === 'refused' ? 'not supported' : effect,
      code(namespace?.path),
      code(topic?.path),
      cli ? [...new Set(nouns(cli))].join(', ') : '',
      namespace && namespace.inDocument !== false ? code(name) : '',
    ]),
  );
}
