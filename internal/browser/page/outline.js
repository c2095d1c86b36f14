// Describing the page in words that paste into a check as targets.

const clip = (s, most) => s.length > most ? [...s.slice(0, most)].slice(0, -1).join('').trimEnd() + '*' : s;
// opening is the first whole words of a text, by which it can be found.
const opening = (s, most) => s.length > most && s.lastIndexOf(' ', most) > 0 ? s.slice(0, s.lastIndexOf(' ', most)) : clip(s, most);
const bareWord = unicode`^[\p{L}\p{N}_.*-]+$`, letter = unicode`[\p{L}\p{N}]`;
const quote = s => s.match(bareWord()) ? s : `"${s.replace(/["\\]/g, '\\$&').replaceAll('{{', '{{{{')}"`;
const write = target => target.map(({ kind, name }) => name ? `${kind}:${quote(name)}` : kind).join('>>');

const CONTROLS = wordSet('button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio option radio searchbox slider spinbutton switch tab textbox treeitem');
const NOTABLE = wordSet('alert alertdialog canvas dialog heading iframe img meter progressbar status tooltip');
const ITEMS = wordSet('row listitem article');
const LANDMARKS = wordSet('dialog alertdialog form navigation banner contentinfo complementary main');

const testId = el => TEST_IDS.map(attribute => el.getAttribute(attribute)).find(Boolean);

function selector(el) {
  if (el.id) return '#' + CSS.escape(el.id);
  if (el.getAttribute('name')) return `${el.localName}[name=${CSS.escape(el.getAttribute('name'))}]`;
  return el.localName + [...el.classList].filter(name => /^[a-z][\w-]*$/i.test(name)).slice(0, 2).map(name => '.' + name).join('');
}

// partFor is the plainest way to name an element, which others may share.
function partFor(el) {
  const role = roleOf(el), known = CONTROLS.has(role) || NOTABLE.has(role), name = known && namesOf(el)[0];
  if (name) return { kind: role, name: clip(name, 50) };
  if (testId(el)) return { kind: 'testid', name: testId(el) };
  if (known) return el.id || el.getAttribute('name') ? { kind: 'css', name: selector(el) } : { kind: role, name: '' };
  const text = ownText(el) && wording(el);
  return text ? { kind: 'text', name: opening(text, 70) } : { kind: 'css', name: selector(el) };
}

const ownText = el => [...childrenOf(el)].some(child => child.nodeType === 3 && child.data.trim());
// mixed says that an element's text is broken up by controls or blocks.
const mixed = memo(el => descendants(el).some(child => {
  const role = roleOf(child);
  return CONTROLS.has(role) && role !== 'link' || role === 'heading' || !style(child).display.startsWith('inline');
}));
// wording is an element's text, or only its own first words where that is mixed.
function wording(el) {
  const own = [...childrenOf(el)].filter(child => child.nodeType === 3 && child.data.trim());
  if (!placed(el)) return squeeze(own[0].data);
  return mixed(el) ? squeeze(own.find(node => textPlaced(node, el))?.data ?? '') : textsOf(el)[0];
}
const sketch = el => write([partFor(el)]);

function means(target, el) {
  const hits = best(resolve(target));
  return hits.length === 1 && (hits[0].el === el || target.at(-1).kind === 'text' && within(hits[0].el, el));
}

// targetFor names an element so that no other fits: by the row or landmark around it, or else by its number.
function targetFor(el, part = partFor(el)) {
  if (means([part], el)) return write([part]);
  for (let around = parentOf(el); around; around = parentOf(around)) {
    const role = roleOf(around), scopes = [];
    if (ITEMS.has(role)) {
      const texts = descendants(around).filter(child => ownText(child) && visible(child)).slice(0, 3);
      for (const child of ownText(around) ? [around, ...texts] : texts) scopes.push({ kind: role, name: opening(wording(child), 40) });
    }
    if (testId(around)) scopes.push({ kind: 'testid', name: testId(around) });
    if (LANDMARKS.has(role)) scopes.push({ kind: role, name: '' });
    const scope = scopes.find(scope => (scope.name || !ITEMS.has(role)) && means([scope, part], el));
    if (scope) return write([scope, part]);
  }
  const hits = resolve([part]), shown = hits.filter(hit => hit.rank < FAINT);
  const n = (shown.length ? shown : best(hits)).findIndex(hit => within(hit.el, el));
  return write(n < 0 ? [part] : [part, { kind: 'nth', name: String(n + 1) }]);
}

// entry is an element's target, with its state in brackets after it.
function entry(el) {
  const notes = [], role = roleOf(el), part = partFor(el);
  if (!visible(el)) notes.push(placed(face(el)) ? 'transparent' : 'hidden');
  if (CONTROLS.has(role) && disabled(el)) notes.push('disabled');
  if (checked(el)) notes.push('checked');
  if (el.ariaExpanded === 'true') notes.push('expanded');
  if (el.ariaSelected === 'true') notes.push('selected');
  const value = FIELDS.has(role) && el.type !== 'password' && valuesOf(el)?.[0];
  if (value) notes.push('value ' + quote(clip(squeeze(value), 40)));
  if (el.localName === 'select') notes.push('options ' + [...el.options].slice(0, 6).map(o => quote(clip(o.label, 20))).join(' '));
  const says = !CONTROLS.has(role) && part.kind !== 'text' && !(NOTABLE.has(role) && namesOf(el)[0]) && !role.endsWith('dialog') && visible(el) && textsOf(el)[0];
  if (says) notes.push(quote(clip(says, 70)));
  return targetFor(el) + (notes.length ? ` (${notes.join(', ')})` : '');
}

// A run of elements that look alike is cut to a SAMPLE and its last if it would take more than ROOM entries.
const SAMPLE = 3, ROOM = 36, MOST = 200;

// outline lists what a person would notice, in page order but with a modal dialog first.
function outline() {
  const lines = [], front = modal(document), enough = examined + 1.5e6;
  let cut = false;
  const visit = (el, said) => {
    if (cut ||= lines.length >= MOST || examined > enough) return;
    const role = roleOf(el);
    if (CONTROLS.has(role)) {
      if (visible(el) || placed(face(el)) && el.ariaHidden !== 'true') lines.push(entry(el));
      if (el.localName === 'select') return;
      said = role !== 'listbox' && role !== 'treeitem';
    } else if (NOTABLE.has(role) && visible(el) && (role !== 'img' || !said && namesOf(el)[0])) {
      lines.push(entry(el));
      said ||= !role.endsWith('dialog');
    } else if (el.localName === 'label' && el.control && visible(el.control)) {
      said = true;
    } else if (!said && (ownText(el) ? !mixed(el) : testId(el) && !el.children.length) && visible(el) && (testId(el) || wording(el))) {
      lines.push(entry(el));
      said = ownText(el) && wording(el).length <= 70;
    }
    const children = [...childrenOf(el)].filter(child => child.nodeType === 1 ? child !== front && (style(child).display !== 'none' || face(child) !== child) : child.nodeType === 3);
    const look = child => child.nodeType === 1 && `${child.localName}.${child.classList[0]}/${child.children.length}`;
    const runs = new Map([...Map.groupBy(children, look)].map(([key, all]) => [key, { all, seen: 0, entries: 0 }]));
    for (const child of children) {
      if (child.nodeType === 3) {
        if (!said && !cut && lines.length < MOST && child.data.search(letter()) >= 0 && mixed(el) && !transparent(el) && textPlaced(child, el)) {
          lines.push(targetFor(el, { kind: 'text', name: opening(squeeze(child.data), 70) }));
        }
        continue;
      }
      const run = runs.get(look(child)), before = lines.length;
      if (!cut && run.seen++ === SAMPLE && (run.long = run.all.length > 4 * SAMPLE && run.entries / SAMPLE * run.all.length > ROOM)) {
        lines.push(`\u2026 ${run.all.length - SAMPLE - 1} more like these`);
      }
      if (!run.long || child === run.all.at(-1)) visit(child, said);
      run.entries += lines.length - before;
    }
  };
  if (front) visit(front, false);
  if (document.documentElement) visit(document.body ?? document.documentElement, false);
  return cut ? [...lines, '\u2026 the page goes on'] : lines;
}

// likeness is the share of letter pairs that two texts have in common.
function likeness(a, b) {
  const pairs = s => new Set([...` ${fold(s)}`].map((c, i, all) => c + (all[i + 1] ?? ' ')));
  const x = pairs(a), y = pairs(b);
  return 2 * [...x].filter(pair => y.has(pair)).length / (x.size + y.size) + (fold(a).includes(fold(b)) ? 0.4 : 0);
}

// nearest explains a target that fits several elements, or none: it lists those, or the most similar.
function nearest({ target }) {
  const hits = best(resolve(target));
  if (hits.length) return hits.slice(0, 5).map(hit => entry(hit.el));
  let n = 0;
  while (resolve(target.slice(0, n + 1)).length) n++;
  if (target[n].kind === 'nth') return nearest({ target: target.slice(0, n) });
  const { kind, name } = target[n], roots = n ? best(resolve(target.slice(0, n))).map(hit => hit.el) : [document.documentElement];
  const scored = [];
  for (const el of roots.filter(Boolean).flatMap(descendants).slice(0, 20000)) {
    const role = roleOf(el), same = role === kind || kind === 'label' && FIELDS.has(role) || kind === 'testid' && !!testId(el);
    if (!same && !CONTROLS.has(role) && !ownText(el) || /^(script|style|title)$/.test(el.localName)) continue;
    const label = kind === 'testid' ? testId(el) : kind === 'css' ? selector(el) : namesOf(el)[0] ?? el.textContent;
    const score = (name ? likeness(squeeze(label ?? '').slice(0, 200), name) : 0) + (same ? 0.45 : 0);
    if (score >= 0.45) scored.push({ el, score });
  }
  return scored.sort((a, b) => b.score - a.score).filter(({ el }) => placed(face(el))).slice(0, 4).map(({ el }) => entry(el));
}

const operations = {
  find, enter, missed, outline, nearest, overflow, scrollPage, noteTyping,
  chosen: () => chosen,
  toggled: ({ want }) => !chosen?.isConnected || checked(chosen) === want,
  text: () => document.documentElement ? textOf(document.documentElement, { skipTyped: true }).map(s => s.slice(0, 4e6)) : [],
  title: () => document.title,
  readClipboard: () => navigator.clipboard.readText(),
  clearClipboard: () => navigator.clipboard.writeText('').then(() => true),
};

return (name, args, element) => {
  try {
    return operations[name](args, element);
  } finally {
    look();
    memos = new Map();
  }
};
