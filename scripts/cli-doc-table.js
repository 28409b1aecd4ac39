const VERBS = ['get', 'set', 'remove'];
const LINE_WIDTH = 120;

/** The commands of each `geminga admin` group. Those that differ only in their verb share an entry. */
export async function adminCommandList({ GROUPS, commandsOf }) {
  const sections = [];
  for (const [group, definition] of GROUPS) {
    const names = (await commandsOf(definition)).map(({ name }) => name);
    const entries = new Set(names.map((name) => `\`${withSiblings(name, names)}\``));
    sections.push(`### ${group}\n\n${wrapped([...entries].join(', '))}`);
  }
  return sections.join('\n\n');
}

function withSiblings(name, names) {
  const [verb, subject] = name.split(/-(.*)/);
  const verbs = VERBS.filter((each) => names.includes(`${each}-${subject}`));
  return verbs.includes(verb) && verbs.length > 1 ? `{${verbs.join(',')}}-${subject}` : name;
}

const wrapped = (text) => text.replace(new RegExp(`(.{1,${LINE_WIDTH}})(?: |$)`, 'g'), '$1\n').trimEnd();
