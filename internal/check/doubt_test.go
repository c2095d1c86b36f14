package check

import "testing"

// Each page here is broken in a way that a hasty check would miss.
func TestNoFalsePass(t *testing.T) {
	const sleep = `const sleep = ms => new Promise(done => setTimeout(done, ms));`
	runAll(t, []scenario{
		{"part of a word or a price", `<p>You have unsaved changes. Total: 5.99 of 1,204. Fee: $3.00.`,
			`goto / ; see change ; see "Fee: $3" ; gone "Total: 5" ; gone "of 1" ; !see saved`, "does not show"},
		{"gone, inside a word", `<p>TypeError`, `goto / ; !gone Error`, "still shows"},
		{"back of a card", `<style>#c{transform-style:preserve-3d;height:50px}#c p{position:absolute;backface-visibility:hidden}#c p+p,.on{transform:rotateY(180deg)}</style>
			<div id=c><p>Question<p>Answer</div><button onclick="c.className='on'">Flip</button>`,
			`goto / ; see Question ; gone Answer ; click button:Flip ; see Answer ; gone Question`, ""},
		{"cancel that deletes", `<p id=p>milk</p><button onclick="fetch('/say?delay=400').then(() => p.remove())">Cancel</button>`,
			`goto / ; click button:Cancel ; !see milk`, "does not show"},
		{"a shared sleep is no loop", `<body><script>` + sleep + `(async () => { for (const _ of 'abcd') await sleep(200); b.hidden = false })()</script>
			<button id=b hidden onclick="sleep(200).then(() => document.body.append('Oops'))">Go</button>`, `goto / ; click button:Go ; timeout 3s ; !gone Oops`, "still shows"},
		{"streamed data", `<body><script>fetch('/stream?text=Secret').then(r => r.body.pipeThrough(new TextDecoderStream()).getReader().read()).then(s => document.body.append(s.value))</script>`,
			`goto / ; timeout 3s ; !gone Secret`, "still shows"},
		{"error in a worker", `<button onclick="new Worker(window.URL.createObjectURL(new Blob(['boom()']))).onerror = () => { clearTimeout(t); setTimeout(() => 0, 500) }; t = setTimeout(() => 1, 1500)">Go</button>`,
			`goto / ; !click button:Go`, "boom"},
		{"error in a frame", `<iframe id=f></iframe><button onclick="fetch('/say').then(() => f.src = 'OTHER/say?text=<script>boom()</script>')">Go</button>`, `goto / ; !click button:Go`, "boom"},
		{"form posts to a 500", `<form action=/say><input type=hidden name=status value=500><input type=hidden name=text value=Sorry><button>Send</button></form>`, `goto / ; !click button:Send`, "answered 500"},
		{"canvas", `<canvas id=c></canvas><button onclick="c.getContext('2d').fillRect(9, 9, 1, 1)">Draw</button>`,
			`goto / ; save blank from canvas pixels ; hover button ; expect canvas pixels {{blank}} ; click button:Draw ; expect canvas pixels != {{blank}}
			save dot from canvas pixels ; click button:Draw ; !expect canvas pixels != {{dot}}`, "looks just as when it was saved"},
		{"canvas that never rests", `<canvas id=c></canvas><script>(function draw(n) { c.width = 300; c.getContext('2d').fillText(n, 9, 20); requestAnimationFrame(draw) })()</script>`,
			`goto / ; !save a from canvas pixels`, "keeps changing"},
	})
}

// Each page here works, but would trip a check that is quicker than a person.
func TestNoFalseFailure(t *testing.T) {
	runAll(t, []scenario{
		{"late hydration", `<button id=b>Like</button><script>
			const work = new MessageChannel(); let slices = 250;
			work.port1.onmessage = () => { for (const t = Date.now(); Date.now() < t + 2;); slices-- ? work.port2.postMessage(0) : b.onclick = () => b.append('d') };
			import('/say?delay=200&Content-Type=text/javascript').then(() => work.port2.postMessage(0))</script>`, `goto / ; click button:Like ; see Liked`, ""},
		{"form cleared after the answer", `<form onsubmit="event.preventDefault(); o.append(i.value); fetch('/say?delay=100').then(() => setTimeout(() => reset(), 80))">
			<input id=i aria-label=Item><button>Add</button></form><p id=o>`,
			`goto / ; fill label:Item one ; click button:Add ; fill label:Item two ; gone three ; click button:Add ; see onetwo`, ""},
		{"focus comes late", `<button onclick="setTimeout(() => i.focus(), 250)">Rename</button><input id=i aria-label=Name>`,
			`goto / ; click button:Rename ; type Ada ; expect label:Name value Ada`, ""},
		{"sticky bars and lazy rendering", `<style>html{scroll-behavior:smooth}nav{position:fixed;inset:0 0 auto;height:55vh;background:#fff}</style><nav></nav>
			<div style="height:3000px"></div><section style="content-visibility:auto;contain-intrinsic-size:99px"><button onclick="this.append('d')">Save</button></section>`,
			`goto / ; see Save ; click button:Save ; see Saved`, ""},
		{"service worker", `<body><script>navigator.serviceWorker.register('/say?Content-Type=text/javascript&text=onfetch=e=>e.respondWith(fetch(e.request))')
			navigator.serviceWorker.ready.then(() => document.body.append(navigator.serviceWorker.controller ? 'Served' : 'Ready'))</script>`,
			`goto / ; see Ready ; reload ; see Served ; gone Ready`, ""},
		{"unsaved changes", `<input aria-label=A><script>onbeforeunload = e => e.preventDefault()</script>`, `goto / ; dialog dismiss ; type label:A x ; reload ; expect label:A value ""`, ""},
		{"strict policy and patched globals", `<meta http-equiv=Content-Security-Policy content="default-src 'none'; script-src 'unsafe-inline'; require-trusted-types-for 'script'">
			<script>class Map {}; let Set, innerWidth; var Promise = null, getComputedStyle = null</script><button onclick="this.append('d')">Save</button>`,
			`goto / ; click button:Save ; see Saved ; gone Oops`, ""},
		{"fields that shadow a form's own", `<form><input name=id aria-label=Id><input name=children aria-label=P><input name=control aria-label=C><input name=matches aria-label=M><button>Send</button></form>`,
			`goto / ; fill textbox:Id 1 ; expect css:button enabled ; !click button:Sent`, "button:Send"},
		{"other scripts", `<html dir=rtl><button>保存する</button><p>שלום עולם<p>Cafe&#x301; co&shy;op`, `goto / ; click button:保存する ; see する ; see עולם ; see "Café coop" ; expect text:"Café coop" visible`, ""},
		{"drawn list and slider", `<div style="position:relative;width:200px" onclick="l.hidden = false"><input role=combobox aria-label=City readonly style="opacity:0">
			<span id=s style="position:absolute;inset:0">Choose</span></div><div id=l hidden><div class=list-option onclick="s.textContent = 'In Rome'">Rome</div></div><p>Rome</p>
			<div style="width:20px;height:20px"><input type=range aria-label=Volume style="position:absolute;clip:rect(0,0,0,0)"></div>`,
			`goto / ; select combobox:City Rome ; see "In Rome" ; fill slider:Volume 40 ; expect slider value 40`, ""},
		{"wheel", `<canvas onwheel="o.append(event.deltaY < 0 ? 'in' : 'out')"></canvas><p id=o>`, `goto / ; wheel canvas -120 ; see in`, ""},
	})
}
