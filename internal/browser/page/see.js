// What a person can see: the tree as it is drawn, which of its elements show, and their text.

// Answers hold only while the page cannot change, so each call from outside starts afresh.
let memos = new Map();
const memo = compute => key => {
  let known = memos.get(compute);
  if (!known) memos.set(compute, known = new Map());
  if (!known.has(key)) known.set(key, compute(key));
  return known.get(key);
};

// unicode makes a global pattern when it is first needed. As a literal, one with \p slows the start of every document.
const unicode = ({ raw: [source] }, made) => () => made ??= new RegExp(source, 'gu');

const style = memo(el => getComputedStyle(el));
const box = memo(el => el.getBoundingClientRect());
const shadowOf = el => el.shadowRoot ?? closedRoots.get(el);
// A form's fields hide its methods of the same name.
const matches = (el, selector) => document.documentElement.matches.call(el, selector);
const squeeze = s => s.replaceAll('\u00ad', '').normalize().replace(/[\s\u200b]+/g, ' ').trim();

function childrenOf(el) {
  const assigned = el.localName === 'slot' ? el.assignedNodes() : [];
  return assigned.length ? assigned : (shadowOf(el) ?? el).childNodes;
}

const parentOf = node => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host;

function within(node, ancestor) {
  while (node && node !== ancestor) node = parentOf(node);
  return !!node;
}

const descendants = memo(root => {
  const found = [];
  const visit = el => {
    for (const child of childrenOf(el)) {
      if (child.nodeType !== 1) continue;
      found.push(child);
      visit(child);
    }
  };
  visit(root);
  return found;
});

const overlap = (a, b) => ({
  left: Math.max(a.left, b.left), top: Math.max(a.top, b.top), right: Math.min(a.right, b.right), bottom: Math.min(a.bottom, b.bottom),
});
// One pixel is the size of text that is kept for screen readers.
const roomy = r => r.right - r.left > 1 && r.bottom - r.top > 1;
const viewport = () => ({ left: 0, top: 0, right: window.innerWidth, bottom: window.innerHeight });
const NOWHERE = { left: 0, top: 0, right: 0, bottom: 0 };

// The part of the plane that scrolling the window can reach.
const reachable = memo(root => {
  const scroller = document.scrollingElement ?? root;
  const spare = Math.max(scroller.scrollWidth - window.innerWidth, 0);
  const left = -window.scrollX - (style(document.body ?? root).direction === 'rtl' ? spare : 0);
  const cut = [root, document.body ?? root].some(el => /hidden|clip/.test(style(el).overflowX));
  return { left: cut ? 0 : left, top: -window.scrollY, right: cut ? window.innerWidth : left + spare + window.innerWidth, bottom: Infinity };
});

const holdsFixed = s => s.transform !== 'none' || s.translate !== 'none' || s.filter !== 'none' || /paint|layout|strict|content/.test(s.contain);

// area is where an element can be drawn, given the ancestors that cut it off.
const area = memo(el => {
  const s = style(el), position = s.position;
  let outer = parentOf(el);
  if (position === 'fixed' || position === 'absolute') {
    if (matches(el, ':modal, :popover-open')) outer = null;
    while (outer && !holdsFixed(style(outer)) && (position === 'fixed' || style(outer).position === 'static')) outer = parentOf(outer);
    if (/^rect\((\dpx,? ?){4}\)$/.test(s.clip)) return NOWHERE;
  }
  if (outer) return inside(outer);
  return position === 'fixed' ? viewport() : reachable(document.documentElement);
});

// inside is where an element's content can be drawn, or scrolled to.
const inside = memo(el => {
  const s = style(el), outer = area(el);
  if (s.overflow === 'visible' || el === document.body || el === document.documentElement || /^(inline|contents)$/.test(s.display)) return outer;
  const shown = overlap(outer, box(el)), inner = { ...outer };
  for (const [overflow, from, to] of [[s.overflowX, 'left', 'right'], [s.overflowY, 'top', 'bottom']]) {
    if (overflow === 'visible') continue;
    const scrolls = /auto|scroll/.test(overflow) && roomy(shown);
    inner[from] = scrolls ? -Infinity : shown[from];
    inner[to] = scrolls ? Infinity : shown[to];
  }
  return inner;
});

// facesAway says that a person sees an element's back, as they do one side of a card that flips.
function facesAway(el) {
  let turn = new DOMMatrix(style(el).transform);
  while ((el = parentOf(el)) && style(el).transformStyle === 'preserve-3d') turn = new DOMMatrix(style(el).transform).multiply(turn);
  return turn.inverse().m33 < 0;
}

const opacity = memo(el => {
  const s = style(el), parent = parentOf(el);
  const erased = /^(inset\((50|100)%|circle\(0(px|%))/.test(s.clipPath) || s.filter.includes('opacity(0)') ||
    s.backfaceVisibility === 'hidden' && facesAway(el);
  return (erased ? 0 : Number(s.opacity)) * (parent ? opacity(parent) : 1);
});
const transparent = el => opacity(el) < 0.05;

const rendered = memo(el => {
  const parent = parentOf(el);
  return style(el).display === 'contents' ? !!parent && rendered(parent) : el.checkVisibility();
});

const range = document.createRange();
const clear = color => /^rgba\(.*, 0\)$|\/ 0\)$/.test(color);

const inked = memo(el => {
  const s = style(el);
  if (!rendered(el) || s.visibility !== 'visible' || s.contentVisibility === 'hidden' || el.localName === 'details' && !el.open) return false;
  if (!clear(s.webkitTextFillColor) || el instanceof SVGElement || s.textShadow !== 'none' || s.webkitTextStrokeWidth !== '0px') return true;
  for (let e = el; e; e = parentOf(e)) if (style(e).backgroundClip.includes('text')) return true;
  return false;
});

function textPlaced(node, el) {
  if (!inked(el)) return false;
  range.selectNodeContents(node);
  return roomy(overlap(range.getBoundingClientRect(), inside(el)));
}

// placed says that an element takes up room where a person could look, even if it is transparent.
const placed = memo(el => {
  if (el.localName === 'option' && el.closest('select')) return !el.hidden && placed(el.closest('select'));
  if (!rendered(el)) return false;
  const r = box(el), shown = overlap(r, area(el));
  const line = Math.min(r.width, r.height) > 0 && Math.max(r.width, r.height) > 2 && shown.right > shown.left && shown.bottom > shown.top;
  if (style(el).visibility === 'visible' && (roomy(shown) || line && Math.min(r.width, r.height) <= 1)) return true;
  return el.localName !== 'select' && [...childrenOf(el)].some(child => child.nodeType === 1 ? placed(child) : child.nodeType === 3 && textPlaced(child, el));
});

const restyled = el => el.localName === 'input' && /^(checkbox|radio|file|range)$/.test(el.type);

// el.labels searches the whole document for each element.
const labelsIn = memo(root => Map.groupBy(root.querySelectorAll('label'), label => label.control));
const labelsFor = el => labelsIn(el.getRootNode()).get(el) ?? [];

// widget is the box that a library draws for a list or a slider, around an input that only takes the keys.
function widget(el) {
  if (el.localName !== 'input' || !rendered(el) || style(el).visibility !== 'visible') return null;
  let around = parentOf(el);
  if (el.type === 'range') return !placed(el) && around;
  if (el.role !== 'combobox' || !el.readOnly && style(el).opacity !== '0') return null;
  for (let e = around; e && box(e).height <= box(el).height + 16; e = parentOf(e)) around = e;
  return around;
}

// face is the element that a person sees and clicks for el: its label or widget, where a styled control hides behind one.
const face = memo(el => restyled(el) && el.type !== 'range' ? !placed(el) && labelsFor(el).find(placed) || el : widget(el) || el);

const visible = el => placed(face(el)) && !transparent(restyled(el) && face(el) === el ? parentOf(el) : face(el));

// Editors that the check itself has typed into. Their text proves nothing about the app.
const typedInto = new WeakSet();

// In text, JOIN stands between inline elements and GAP around inline boxes.
// A person may read either as a space or as nothing.
const JOIN = '\x01', GAP = '\x02';

function decoration(el, which) {
  const s = getComputedStyle(el, which), content = s.content;
  if (content[0] !== '"' || s.display === 'none' || s.visibility !== 'visible' || s.opacity === '0') return '';
  return content.split('" / "')[0].replace(/^"|"$/g, '').replace(/\\(["\\])/g, '$1').replace(/[\ue000-\uf8ff]/g, '');
}

const initials = unicode`(?<=^|\s)\p{L}`;
function recase(s, how) {
  if (how === 'uppercase') return s.toUpperCase();
  if (how === 'lowercase') return s.toLowerCase();
  return how === 'capitalize' ? s.replace(initials(), c => c.toUpperCase()) : s;
}

const BUTTON_INPUT = /^(button|submit|reset)$/;

// textOf gives an element's visible text twice: as written, and as drawn, with CSS's capitals and added content.
function textOf(root, { skipTyped = false, faint = false } = {}) {
  let written = '', drawn = '';
  const add = (s, shown = s) => { written += s; drawn += shown; };
  const visit = el => {
    const s = style(el), display = s.display, tag = el.localName;
    if (display === 'none' || !faint && transparent(el) || skipTyped && typedInto.has(el) && el.isContentEditable) return;
    const edge = tag === 'br' ? ' ' : display === 'inline' || display === 'contents' ? JOIN : display.startsWith('inline') ? GAP : ' ';
    add(edge);
    if (tag === 'select') {
      if (placed(el)) add([...el.multiple || el.size > 1 ? el.options : el.selectedOptions].map(option => option.label).join(' '));
    } else if (tag === 'input') {
      if (BUTTON_INPUT.test(el.type) && placed(el)) add(el.value);
    } else if (tag !== 'textarea') {
      const before = decoration(el, '::before'), after = decoration(el, '::after');
      if (before && placed(el)) add('', before + JOIN);
      for (const child of childrenOf(el)) {
        if (child.nodeType === 1) visit(child);
        else if (child.nodeType !== 3) continue;
        else if (!child.data.trim()) add(child.data && ' ');
        else if (textPlaced(child, el)) add(child.data, recase(child.data, s.textTransform));
      }
      if (after && placed(el)) add('', JOIN + after);
    }
    add(edge);
  };
  visit(root);
  return [...new Set([squeeze(written), squeeze(drawn)])];
}

const flatten = s => squeeze(s.replaceAll(JOIN, '').replaceAll(GAP, ' '));
const spread = s => squeeze(s.replaceAll(JOIN, ' ').replaceAll(GAP, ' '));
const readings = texts => [...new Set(texts.flatMap(s => [flatten(s), spread(s), squeeze(s.replaceAll(JOIN, '').replaceAll(GAP, ''))]))];
const textsOf = memo(el => readings(textOf(el, { faint: transparent(el) })));
