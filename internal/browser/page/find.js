// Roles, names, and the elements that a target stands for.

const TAG_ROLES = {
  article: 'article', aside: 'complementary', blockquote: 'blockquote', button: 'button', canvas: 'canvas', caption: 'caption', code: 'code',
  dd: 'definition', details: 'group', dialog: 'dialog', dt: 'term', fieldset: 'group', figure: 'figure', form: 'form',
  h1: 'heading', h2: 'heading', h3: 'heading', h4: 'heading', h5: 'heading', h6: 'heading', hr: 'separator', iframe: 'iframe', img: 'img',
  li: 'listitem', main: 'main', menu: 'list', meter: 'meter', nav: 'navigation', ol: 'list', option: 'option', output: 'status',
  p: 'paragraph', progress: 'progressbar', search: 'search', section: 'region', summary: 'button', table: 'table', tbody: 'rowgroup',
  td: 'cell', textarea: 'textbox', tfoot: 'rowgroup', thead: 'rowgroup', tr: 'row', ul: 'list',
};
const INPUT_ROLES = {
  button: 'button', submit: 'button', reset: 'button', image: 'button', file: 'button', checkbox: 'checkbox', radio: 'radio',
  range: 'slider', number: 'spinbutton', search: 'searchbox', hidden: '',
};
const wordSet = words => new Set(words.split(' '));
const NAMED_BY_TEXT = wordSet('button cell checkbox columnheader gridcell heading link menuitem menuitemcheckbox menuitemradio option radio rowheader switch tab tooltip treeitem');
const FIELDS = wordSet('textbox searchbox spinbutton slider combobox');
// Any other role holds things, and is found by any text in it as well as by its name.
const holder = role => !NAMED_BY_TEXT.has(role) && !FIELDS.has(role);

const roleOf = memo(el => {
  const given = el.getAttribute('role')?.trim().split(' ')[0], tag = el.localName;
  if (given) return given === 'image' ? 'img' : given;
  switch (tag) {
    case 'a': return el.hasAttribute('href') ? 'link' : '';
    case 'input': return INPUT_ROLES[el.type] ?? (el.list ? 'combobox' : 'textbox');
    case 'select': return el.multiple || el.size > 1 ? 'listbox' : 'combobox';
    case 'th': return el.scope === 'row' ? 'rowheader' : 'columnheader';
    case 'svg': return el.hasAttribute('aria-label') ? 'img' : '';
    case 'header': case 'footer':
      return el.closest('article, aside, main, nav, section') ? '' : tag === 'header' ? 'banner' : 'contentinfo';
  }
  return el.isContentEditable && !el.parentElement?.isContentEditable ? 'textbox' : TAG_ROLES[tag] ?? '';
});

// spoken is the text that a screen reader gives for an element's content, less the control that it labels.
function spoken(el, control) {
  let said = '';
  for (const child of childrenOf(el)) {
    if (child.nodeType === 3) said += child.data;
    if (child.nodeType !== 1 || child === control || child.ariaHidden === 'true' || /^(select|textarea|style|script)$/.test(child.localName)) continue;
    const s = style(child);
    if (child.localName !== 'title' && (s.display === 'none' || s.visibility !== 'visible')) continue;
    const edge = s.display === 'inline' && child.localName !== 'br' ? '' : ' ';
    const label = child.ariaLabel || child.getAttribute('alt');
    said += label ? ` ${label} ` : edge + spoken(child, control) + edge;
  }
  return said;
}

function labelsOf(el) {
  const ids = el.getAttribute('aria-labelledby')?.split(/\s+/) ?? [];
  const by = ids.map(id => el.getRootNode().getElementById(id)).filter(Boolean).map(label => label.ariaLabel || spoken(label));
  return [by.join(' '), el.ariaLabel, ...labelsFor(el).map(label => spoken(label, el))];
}
const tidy = names => names.map(name => squeeze(name ?? '')).filter(Boolean);

// namesOf gives the accessible name first, then whatever else a person would call the element.
const namesOf = memo(el => {
  const names = labelsOf(el), tag = el.localName, role = roleOf(el);
  if (tag === 'input' && BUTTON_INPUT.test(el.type)) names.push(el.value || { submit: 'Submit', reset: 'Reset' }[el.type]);
  if (/^(fieldset|table|figure)$/.test(tag)) names.push(el.querySelector(':scope > :is(legend, caption, figcaption)')?.textContent);
  names.push(el.getAttribute('alt'));
  if (NAMED_BY_TEXT.has(role)) names.push(spoken(el));
  names.push(el.getAttribute('title'), el.getAttribute('placeholder') ?? el.getAttribute('aria-placeholder') ?? el.dataset?.placeholder);
  if (role === 'combobox' && tag !== 'select') names.push(spoken(el));
  return tidy(names);
});

const fold = s => s.toLowerCase();
const quoteRegExp = s => s.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
const NO = Infinity;
const ornaments = unicode`^[^\p{L}\p{N}]+ (?=.)|(?<=.)( [^\p{L}\p{N}]+|[*:\u2026]+|\.{3})$`;

// rank says how well the best of names fits a wanted name, from 0 for exactly to NO.
// Only case and a label's ornaments, as in "Email *", are forgiven: "Save" never fits "Save as".
function rank(names, want) {
  if (names[0] === want) return 0;
  if (names.includes(want)) return 1;
  const folded = fold(want);
  for (const name of names.map(fold)) {
    if (name === folded || name.includes(folded) && name.replace(ornaments(), '') === folded) return 2;
  }
  return /[^*]/.test(want) && want.includes('*') && names.some(name => wildcard(fold(name), folded.split('*'))) ? 3 : NO;
}

function wildcard(s, pieces) {
  let at = 0;
  for (const piece of pieces.slice(0, -1)) {
    if ((at = s.indexOf(piece, at)) < 0) return false;
    at += piece.length;
  }
  return s.startsWith(pieces[0]) && s.slice(at).endsWith(pieces.at(-1));
}

// phrase finds whole words, so that row:cat is not the row of "category".
const phrase = memo(want => {
  const word = '[\\p{Script=Latin}\\p{Script=Cyrillic}\\p{Script=Greek}\\p{N}]', edge = new RegExp(word, 'u');
  return new RegExp((edge.test(want[0]) ? `(?<!${word})` : '') + quoteRegExp(want) + (edge.test(want.at(-1)) ? `(?!${word})` : ''), 'iu');
});

// letters is a cheap superset of an element's text, to pass over most of a large page without laying it out.
const letters = memo(el => {
  let all = el.localName === 'input' ? fold(el.value).replace(/\s+/g, '') : '';
  for (const child of childrenOf(el)) {
    if (child.nodeType === 3) all += fold(squeeze(child.data)).replaceAll(' ', '');
    else if (child.nodeType === 1 && !/^(script|style)$/.test(child.localName)) all += letters(child);
  }
  return all;
});
const piecesOf = memo(want => fold(want).replace(/\s+/g, '').split('*'));
const mayHold = (el, want) => piecesOf(want).every(piece => letters(el).includes(piece));

function rankText(el, want) {
  if (!mayHold(el, want)) return NO;
  const texts = placed(el) ? textsOf(el) : [squeeze(el.textContent)];
  const whole = rank(texts, want);
  return whole < NO || !texts.some(s => phrase(want).test(s)) ? whole : 5;
}

function rankRole(el, role, want) {
  // Some libraries mark the options that they draw by a class alone.
  if (role === 'option' && want && !roleOf(el) && el.getAttribute('class')?.includes('option') && ownText(el)) return rankText(el, want) < 3 ? 6 : NO;
  if (roleOf(el) !== role && !(role === 'dialog' && roleOf(el) === 'alertdialog')) return NO;
  if (!want) return 0;
  const named = rank(namesOf(el), want);
  if (named < NO || FIELDS.has(role)) return named;
  const byText = rankText(el, want);
  if (!holder(role)) return byText < 5 ? Math.max(byText, 2) : NO;
  // The row with a cell that says just "milk" fits better than the row of "milk shake".
  return byText === 5 && descendants(el).some(child => rankText(child, want) < 3) ? 4 : byText;
}

const TEST_IDS = ['data-testid', 'data-test-id', 'data-test', 'data-cy'];

function rankPart(el, { kind, name }) {
  switch (kind) {
    case 'css': return matches(el, name) ? 0 : NO;
    case 'testid': return TEST_IDS.some(attribute => el.getAttribute(attribute) === name) ? 0 : NO;
    case 'label': return rank(tidy([...labelsOf(el), el.getAttribute('placeholder')]), name);
    case 'text': return /^(head|script|style|textarea)$/.test(el.localName) ? NO : rankText(el, name);
  }
  return rankRole(el, kind, name);
}

// Behind a modal dialog, an element ranks below any in front of it.
const modal = memo(doc => [...doc.querySelectorAll(':modal, [aria-modal=true]')].findLast(visible));
function behind(el) {
  for (let e = el; e; e = parentOf(e)) if (e.inert || e.ariaHidden === 'true') return true;
  return !!modal(document) && !within(el, modal(document));
}

// A hit's rank grows by these when it is hard to get at, and when it is not on show at all.
const BEHIND = 10, FAINT = 20, HIDDEN = 40;

const best = hits => {
  const least = hits.reduce((low, hit) => Math.min(low, hit.rank), NO);
  return hits.filter(hit => hit.rank === least);
};

// examined counts the elements that resolve has looked at, as a measure of work that a busy machine does not change.
let examined = 0;

// resolve gives every element that a target could mean, in page order, each with its rank.
const resolve = target => resolved(JSON.stringify(target));
const resolved = memo(key => {
  const target = JSON.parse(key), { kind, name } = target.pop(), root = document.documentElement;
  if (!root) return [];
  const around = target.length ? resolve(target) : null;
  if (kind === 'nth') {
    const shown = around.filter(hit => hit.rank < FAINT), n = Number(name);
    return [(shown.length ? shown : best(around)).at(n > 0 ? n - 1 : n)].filter(Boolean);
  }
  const part = { kind, name: kind === 'css' ? name : squeeze(name) };
  const pool = around ? [...new Set(best(around).flatMap(hit => descendants(hit.el)))] : [root, ...descendants(root)];
  // Words are in every element around them too, but mean the innermost. Going backwards spares reading the outer ones.
  const byWords = kind === 'text' || name && holder(kind) && !/^(css|testid|label)$/.test(kind);
  const outer = new Set();
  const hits = [];
  examined += pool.length;
  for (const el of pool.reverse()) {
    const fit = outer.has(el) ? NO : rankPart(el, part);
    if (fit === NO) continue;
    const rank = fit + (!placed(face(el)) ? HIDDEN : !visible(el) ? FAINT : behind(el) ? BEHIND : 0);
    hits.push({ el, rank });
    if (byWords && rank < FAINT) addAncestors(outer, el);
  }
  if (byWords && !hits.some(hit => hit.rank < FAINT)) for (const { el } of hits) addAncestors(outer, el);
  return hits.reverse().filter(({ el }) => !outer.has(el) && !(kind === 'text' && typed(el)));
});

function addAncestors(set, el) {
  while ((el = parentOf(el)) && !set.has(el)) set.add(el);
}

function typed(el) {
  while (el && !(typedInto.has(el) && el.isContentEditable)) el = parentOf(el);
  return !!el;
}
