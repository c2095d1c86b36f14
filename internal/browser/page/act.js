// Reading an element, and getting it ready for real input.

// chosen is the element that the last find settled on.
let chosen = null;
let lastPlace = '';

function disabled(el) {
  if (el.control && disabled(el.control)) return true;
  for (let e = el; e; e = parentOf(e)) {
    if (e.ariaDisabled === 'true' || matches(e, ':disabled') && (e === el || e.localName !== 'fieldset')) return true;
  }
  return false;
}

// checked is null for an element that cannot be checked.
function checked(el) {
  const control = el.control ?? el;
  if (control.role === 'switch' && control.ariaChecked) return control.ariaChecked === 'true';
  if (control.localName === 'input' && /^(checkbox|radio)$/.test(control.type)) return control.checked;
  const said = el.ariaChecked ?? el.ariaPressed;
  return said === null ? null : said === 'true';
}

function focused() {
  let el = document.activeElement;
  while (el && shadowOf(el)?.activeElement) el = shadowOf(el).activeElement;
  return el;
}

function valuesOf(el) {
  if (el.localName === 'select') return ['label', 'value'].map(key => [...el.selectedOptions].map(option => option[key]).join(', '));
  if (el.isContentEditable) return [el.innerText.replaceAll('\u00a0', ' ').trim()];
  if (/^(input|textarea|progress|meter|output)$/.test(el.localName)) return [String(el.value)];
  return el.ariaValueNow === null ? null : [el.ariaValueNow];
}

// cssValues gives a computed style, and the wanted spelling too if that computes to the same, as red does to rgb(255, 0, 0).
function cssValues(el, property, want) {
  const got = style(el).getPropertyValue(property).trim();
  if (!got) return null;
  if (!CSS.supports('color', want) || !CSS.supports('color', got) || /^(inherit|initial|unset|revert|currentcolor|var\()/i.test(want)) return [got];
  const pixel = color => {
    const pen = new OffscreenCanvas(1, 1).getContext('2d');
    pen.fillStyle = color;
    pen.fillRect(0, 0, 1, 1);
    return pen.getImageData(0, 0, 1, 1).data.join();
  };
  return pixel(got) === pixel(want) ? [got, want] : [got];
}

// read gives the spellings of a property's value, or null if the element has no such property.
function read(el, { name, arg, want }) {
  const r = box(el), yes = answer => [String(!!answer)];
  switch (name) {
    case 'text': return el.localName === 'textarea' || el.localName === 'input' && !BUTTON_INPUT.test(el.type) ? null : textsOf(el);
    case 'value': return valuesOf(el.control ?? el);
    case 'width': case 'height': case 'left': case 'top': return [String(Math.round(r[name]))];
    case 'css': return cssValues(el, arg, want);
    case 'attr': return [el.getAttribute(arg) ?? ''];
    case 'checked': case 'unchecked': return checked(el) === null ? null : yes(checked(el) === (name === 'checked'));
    case 'enabled': case 'disabled': return yes(disabled(el) === (name === 'disabled'));
    case 'focused': return yes(focused() === (el.control ?? el));
    case 'invalid': return yes(matches(el, ':invalid, [aria-invalid=true]'));
    case 'inview': {
      const shown = overlap(r, viewport());
      return yes(roomy(shown) && inScrollers(el));
    }
    case 'pixels': {
      if (!/^(canvas|svg|img|video)$/.test(el.localName)) return null;
      el.scrollIntoView({ block: 'nearest', inline: 'nearest', behavior: 'instant' });
      const shown = overlap(el.getBoundingClientRect(), viewport());
      return [[shown.left, shown.top, shown.right, shown.bottom].map(Math.round).join(' ')];
    }
    case 'loaded': return el.localName === 'img' ? yes(el.complete && el.naturalWidth) : 'readyState' in el ? yes(el.readyState >= 2) : null;
  }
  return yes(true);
}

function inScrollers(el) {
  for (let e = el; style(e).position !== 'fixed' && (e = parentOf(e)) && e !== document.body;) {
    if (/auto|scroll/.test(style(e).overflow) && !roomy(overlap(box(el), box(e)))) return false;
  }
  return true;
}

function topmost(x, y) {
  let el = document.elementFromPoint(x, y);
  for (let inner; el && (inner = shadowOf(el)?.elementFromPoint(x, y)) && inner !== el;) el = inner;
  return el;
}

// reaches says whether a click at a point goes to el.
function reaches(el, x, y) {
  const top = topmost(x, y);
  if (!top) return false;
  if (within(top, el) || labelsFor(el).some(label => within(top, label))) return true;
  // Slotted text is hit through its host, and a button's label often lets clicks through to the button.
  return el.getRootNode().host === top || matches(top, 'button, a, [role=button]') && within(el, top) && style(top).pointerEvents !== 'none';
}

// pointOn gives a point at which the pointer reaches el, or else what is in the way.
function pointOn(el, offset) {
  const rects = [...el.getClientRects()];
  if (!rects.some(roomy)) {
    range.selectNodeContents(el);
    rects.push(...range.getClientRects());
  }
  const points = offset ? [[rects[0].left + offset[0], rects[0].top + offset[1]]] : rects.flatMap(rect => {
    const r = overlap(rect, viewport());
    if (r.right <= r.left || r.bottom <= r.top) return [];
    return [[0.5, 0.5], [0.15, 0.5], [0.85, 0.5], [0.5, 0.15], [0.5, 0.85]].map(([u, v]) => [r.left + (r.right - r.left) * u, r.top + (r.bottom - r.top) * v]);
  });
  const point = points.find(([x, y]) => reaches(el, x, y));
  if (point) return { x: point[0], y: point[1] };
  const cover = points.length && topmost(...points[0]);
  if (!cover) return { problem: 'is outside the window' };
  return { problem: style(el).pointerEvents === 'none' ? 'takes no pointer input (pointer-events: none)' : `is covered by ${sketch(cover)}` };
}

const TYPED_WHOLE = /^(date|time|datetime-local|month|week|color|range)$/;

function editable(el) {
  if (el.isContentEditable) return '';
  if (el.localName === 'select') return 'is a list: use `select`';
  if (el.localName !== 'textarea' && (el.localName !== 'input' || /^(button|submit|reset|image|file|checkbox|radio)$/.test(el.type))) return 'is not a text field';
  return el.readOnly ? 'is read-only' : '';
}

// moving says that el may be somewhere else by the time input arrives.
function moving(el) {
  const r = el.getBoundingClientRect(), place = [r.x, r.y, r.width, r.height].join();
  const same = place === lastPlace;
  lastPlace = place;
  const sliding = document.getAnimations().some(a => brief(a) && within(el, a.effect.target) &&
    a.effect.getKeyframes().some(frame => Object.keys(frame).some(key => /^(transform|translate|scale|left|top|right|bottom|margin|(max)?[hH]eight)/.test(key))));
  return sliding || !same && (frames.size > 0 || hasInterval);
}

// prepare readies chosen for an action. It gives the point to aim at, or the problem to wait out.
function prepare({ verb, offset, text, options }) {
  if (verb === 'fill' || verb === 'select') chosen = chosen.control ?? chosen;
  const el = chosen, surface = face(el);
  if (verb === 'scroll') return scroll(el, text);
  if (verb !== 'hover' && verb !== 'drop' && disabled(el)) return { problem: 'is disabled' };
  if (verb === 'fill' && editable(el)) return { problem: editable(el) };
  if (verb === 'check' || verb === 'uncheck') {
    if (checked(el) === null) return { problem: 'is not a checkbox, radio button or switch' };
    if (visible(el) && checked(el) === (verb === 'check')) return { done: true };
  }
  if (el.localName === 'option' && el.closest('select')) return { problem: 'is in a native list: use `select T OPTION`' };

  let point = pointOn(surface, offset);
  for (const block of ['center', 'end']) {
    if (!point.problem) break;
    surface.scrollIntoView({ block, inline: 'center', behavior: 'instant' });
    point = pointOn(surface, offset);
  }
  if (point.problem) return point;
  if (!visible(el) && verb !== 'hover') return { ...point, problem: 'is transparent', hover: true };
  if (verb === 'fill') return focusForTyping(el, text) ?? point;
  if (verb === 'select' && el.localName === 'select') return choose(el, options);
  if (moving(surface)) return { problem: 'keeps moving', moving: true };
  if (verb !== 'hover' && verb !== 'drop') guard = { hits: (x, y) => el.isConnected && reaches(surface, x, y) };
  return point;
}

function announce(el) {
  el.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  el.dispatchEvent(new Event('change', { bubbles: true }));
  return { done: true };
}

function focusForTyping(el, text) {
  if (el.type === 'number' && Number.isNaN(Number(text))) return { problem: 'takes only numbers' };
  let host = el;
  while (host.parentElement?.isContentEditable) host = host.parentElement;
  host.focus();
  if (focused() !== host) return { problem: 'does not take the focus' };
  if (el.localName === 'input' && TYPED_WHOLE.test(el.type)) {
    // Keys fill these differently in each locale. The prototype's setter is the one that frameworks notice.
    const probe = el.cloneNode();
    probe.value = text;
    if (probe.value !== fold(text) && probe.value !== text) return { problem: `does not take that value; write it as HTML does for type=${el.type}, such as 2030-01-31, 13:45 or #ff8800` };
    Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, 'value').set.call(el, text);
    return announce(el);
  }
  if (el.isContentEditable) getSelection().selectAllChildren(el);
  else el.select();
  noteTyping();
  return null;
}

function noteTyping() {
  if (focused()?.isContentEditable) typedInto.add(focused());
  return true;
}

function choose(el, wanted) {
  const options = [...el.options].filter(option => !option.hidden), picked = [];
  if (wanted.length > 1 && !el.multiple) return { problem: 'takes one option; put quotes around a name that has spaces' };
  for (const want of wanted) {
    const option = best(options.map(o => ({ o, rank: rank([squeeze(o.label), o.value], squeeze(want)) })).filter(hit => hit.rank < NO))[0]?.o;
    if (!option) return { problem: `has no option ${quote(want)}; it has ${options.slice(0, 12).map(o => quote(clip(o.label, 30))).join(', ')}` };
    if (matches(option, ':disabled')) return { problem: `has the option ${quote(want)} disabled` };
    picked.push(option);
  }
  el.focus();
  for (const option of options) option.selected = picked.includes(option);
  return announce(el);
}

// scroll brings el into view or, given an end, scrolls el or the nearest thing around it that scrolls.
function scroll(el, end) {
  if (!end) {
    el.scrollIntoView({ block: 'center', inline: 'center', behavior: 'instant' });
    return { done: true };
  }
  while (el && !scrolls(el)) el = parentOf(el);
  return scrollToEnd(el ?? document.scrollingElement, end);
}

const scrolls = el => el.scrollHeight > el.clientHeight + 1 && /auto|scroll/.test(style(el).overflowY);

function scrollToEnd(el, end) {
  el.scrollTo({ top: end === 'top' ? -el.scrollHeight : el.scrollHeight, behavior: 'instant' });
  return { done: true };
}

// scrollPage scrolls the window or, where that stands still, the largest pane.
function scrollPage({ end }) {
  const page = document.scrollingElement, size = el => box(el).width * box(el).height;
  const panes = page.scrollHeight > window.innerHeight + 1 ? [] : descendants(document.documentElement).filter(scrolls);
  return scrollToEnd(panes.sort((a, b) => size(b) - size(a))[0] ?? page, end).done;
}

// find looks for a target. With just one best element, it reads a property of it or prepares an action.
function find({ target, property, action }) {
  const hits = resolve(target);
  // A file input is often hidden on purpose, with a button that opens it.
  const limit = action?.verb === 'upload' ? NO : action ? HIDDEN : FAINT;
  const top = best(hits.filter(hit => hit.rank < limit));
  const found = { shown: hits.filter(hit => hit.rank < FAINT).length, count: top.length, rank: top[0]?.rank ?? 0 };
  if (top.length !== 1 || action?.survey) return found;
  if (chosen !== top[0].el) lastPlace = '';
  chosen = top[0].el;
  if (property) return { ...found, values: read(chosen, property) };
  const control = chosen.control ?? chosen;
  if (action?.verb === 'upload' && control.type === 'file') {
    chosen = control;
    return { ...found, ...disabled(control) ? { problem: 'is disabled' } : placed(control) || placed(face(control)) || placed(parentOf(control)) ? { done: true } : { problem: 'is hidden' } };
  }
  if (found.rank >= HIDDEN) return { ...found, problem: 'is hidden' };
  return action ? { ...found, ...prepare(action) } : found;
}

// missed says whether the click that was prepared went astray.
function missed() {
  const astray = !!guard?.missed;
  guard = null;
  return astray;
}

// enter describes a frame's element: whether it shows, its own target, how many parts of another lead to it and, given
// a point in the frame, where that is in this document.
function enter({ target, point, name }, frame) {
  const answer = { shown: visible(frame), used: 0, name: name ? targetFor(frame) : '' };
  for (let n = 1; n < target?.length; n++) {
    if (target[n].kind !== 'nth' && best(resolve(target.slice(0, n))).some(hit => within(frame, hit.el))) answer.used = n;
  }
  if (!point) return answer;
  const s = style(frame), scale = box(frame).width / frame.offsetWidth;
  const offset = [(point.x + frame.clientLeft + parseFloat(s.paddingLeft)) * scale, (point.y + frame.clientTop + parseFloat(s.paddingTop)) * scale];
  if (pointOn(frame, offset).problem) frame.scrollIntoView({ block: 'center', inline: 'center', behavior: 'instant' });
  return { ...answer, ...pointOn(frame, offset) };
}

// overflow says what makes the page wider than the window, or "" if nothing does.
function overflow() {
  const root = document.documentElement, width = root.clientWidth;
  const wide = Math.max(root.scrollWidth, document.body?.scrollWidth ?? 0);
  if (wide <= width + 1) return '';
  const culprit = descendants(root).findLast(el => placed(el) && box(el).right >= wide - 1);
  return `the page is ${wide}px wide in a ${width}px window${culprit ? `; ${sketch(culprit)} sticks out` : ''}`;
}
