// Runs before a document's own scripts, and keeps count of the work that the page has begun but not finished.

// A page may have a Map or a Set of its own.
const { CSS, DOMMatrix, Event, JSON, Map, Math, MutationObserver, Number, Object, Promise, Proxy, RegExp, Set, String, WeakSet, screen } = window;
const getComputedStyle = window.getComputedStyle.bind(window);
const later = window.setTimeout.bind(window);
const nextFrame = window.requestAnimationFrame.bind(window);

// A longer timer or animation is a toast's lifetime or a clock, not work in progress.
const SHORT = 1500;

const wrap = (owner, name, apply) => {
  if (owner?.[name]) owner[name] = new Proxy(owner[name], { apply });
};

// The window fills the screen, whatever part of it the browser draws.
for (const [name, side] of [['outerWidth', 'width'], ['outerHeight', 'height']]) Object.defineProperty(window, name, { get: () => screen[side] });

// A callback that runs three times with no input in between is a loop, which never finishes.
const runs = new Map();
const loops = new Set();
const timers = new Map();
const frames = new Map();
function forgetFinishedLoops() {
  const going = new Set([...timers.values(), ...frames.values()].map(({ key }) => key));
  for (const key of loops) if (!going.has(key)) loops.delete(key);
  runs.clear();
}
for (const type of ['pointerdown', 'keydown', 'input']) addEventListener(type, forgetFinishedLoops, true);

function track(start, cancel, waiting) {
  wrap(window, start, (schedule, self, [callback, ...rest]) => {
    if (typeof callback !== 'function' || rest[0] > SHORT) return schedule.call(window, callback, ...rest);
    const key = start + rest[0] + Function.prototype.toString.call(callback).slice(0, 200);
    const count = runs.get(key) ?? 0;
    const id = schedule.call(window, function (...args) {
      waiting.delete(id);
      if (runs.size > 1000) runs.clear();
      runs.set(key, count + 1);
      if (count >= 2 && loops.size < 1000) loops.add(key);
      return callback.apply(this, args);
    }, ...rest);
    waiting.set(id, { key, delay: Number(rest[0]) || 0 });
    return id;
  });
  for (const name of cancel) {
    wrap(window, name, (stop, self, [id]) => {
      waiting.delete(id);
      return stop.call(window, id);
    });
  }
}
track('setTimeout', ['clearTimeout', 'clearInterval'], timers);
track('requestAnimationFrame', ['cancelAnimationFrame'], frames);

let hasInterval = false;
wrap(window, 'setInterval', (schedule, self, args) => {
  hasInterval ||= !(args[1] > 200);
  return schedule.apply(window, args);
});

// Reads of response bodies and of IndexedDB.
let reading = 0;
function counted(read, self, args) {
  const body = read.apply(self, args);
  reading++;
  return body.finally(() => reading--);
}
for (const name of ['json', 'text', 'blob', 'arrayBuffer']) wrap(Response.prototype, name, counted);
// A body that is read piece by piece, as streamed pages are, counts while a piece is awaited. An event stream never ends.
const bodies = new WeakSet();
const bodyGetter = Object.getOwnPropertyDescriptor(Response.prototype, 'body');
wrap(bodyGetter, 'get', (get, response) => {
  const body = get.call(response);
  if (body && !response.headers.get('Content-Type')?.includes('event-stream')) bodies.add(body);
  return body;
});
Object.defineProperty(Response.prototype, 'body', bodyGetter);
for (const name of ['getReader', 'pipeThrough']) {
  wrap(ReadableStream.prototype, name, (derive, stream, args) => {
    const derived = derive.apply(stream, args);
    if (bodies.has(stream)) bodies.add(derived);
    return derived;
  });
}
wrap(ReadableStreamDefaultReader.prototype, 'read', (read, reader, args) => (bodies.has(reader) ? counted : Reflect.apply)(read, reader, args));
const countUntil = (...events) => (begin, self, args) => {
  const work = begin.apply(self, args);
  let open = 1;
  reading++;
  for (const type of events) work.addEventListener(type, () => { reading -= open; open = 0; });
  return work;
};
wrap(window.IDBFactory?.prototype, 'open', countUntil('success', 'error', 'blocked'));
wrap(window.IDBDatabase?.prototype, 'transaction', countUntil('complete', 'abort'));

const closedRoots = new WeakMap();
wrap(Element.prototype, 'attachShadow', (attach, host, args) => {
  const root = attach.apply(host, args);
  closedRoots.set(host, root);
  return root;
});

// While a click is on its way, guard.hits says whether a point is on the element that was aimed at.
// If something else has slid under the pointer, the page never hears of the click and it is tried again.
let guard = null;
function guardClick(event) {
  if (!guard || !event.isTrusted) return;
  guard.missed ??= !guard.hits(event.clientX, event.clientY);
  if (!guard.missed) return;
  event.stopImmediatePropagation();
  if (event.type !== 'pointerdown') event.preventDefault();
}
for (const type of ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'auxclick', 'dblclick', 'contextmenu']) {
  addEventListener(type, guardClick, true);
}

const brief = animation => animation.playState === 'running' && animation.effect?.getComputedTiming().endTime <= SHORT;

function busy({ rendering, longest }) {
  if (reading > 0 || document.readyState === 'loading') return true;
  for (const { key, delay } of [...timers.values(), ...frames.values()]) if (delay <= longest && !loops.has(key)) return true;
  return rendering && document.getAnimations().some(brief);
}

const everything = { subtree: true, childList: true, attributes: true, characterData: true };

// React renders in slices, each of which posts a message to start the next.
let slices = 0;
wrap(MessagePort.prototype, 'postMessage', (post, port, args) => {
  slices++;
  return post.apply(port, args);
});

// idle resolves when no other task waits, or after a while on a page that always has one. It is false if slices remain.
const idle = (before = slices) => new Promise(done => {
  window.scheduler?.postTask?.(() => done(true), { priority: 'background' });
  later(() => done(slices === before), 250);
});

// quiet lets queued work run, and says whether the page then has nothing in hand.
// A page that changes without pause counts as quiet after a few frames.
async function quiet({ rendering, longest }) {
  let changed = true, rested = true;
  const observer = new MutationObserver(() => { changed = true; });
  if (rendering) observer.observe(document, everything);
  for (let round = 0; changed && round < 10; round++) {
    changed = false;
    if (rendering) await new Promise(done => { nextFrame(done); later(done, 250); });
    rested = await idle();
  }
  observer.disconnect();
  return rested && !busy({ rendering, longest });
}

// The document often changes between a look that misses and the wait that follows, so watching begins with the look.
let stale = false, onChange = null;
const lookout = new MutationObserver(() => {
  lookout.disconnect();
  stale = true;
  onChange?.(true);
});
function look() {
  stale = false;
  lookout.observe(document, everything);
}

// change resolves when the document has changed since the last look, or after a tick for what no observer sees.
function change() {
  const changed = stale;
  look();
  return changed || new Promise(resolve => later(onChange = resolve, 100, true));
}
