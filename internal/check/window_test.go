package check

import (
	"bytes"
	"image/jpeg"
	"strings"
	"testing"
)

// far puts an element in the corner of the window that a headless shell does not draw.
const far = `<style>#far{position:fixed;right:9px;bottom:9px;width:200px;height:100px;overflow:auto}</style>`

func TestAPageCannotTellHowMuchOfItIsDrawn(t *testing.T) {
	const sizes = `<p id=p></p><script>(onresize = () => p.textContent = [innerWidth, innerHeight, outerWidth, outerHeight, visualViewport.width, visualViewport.height,
		screen.width, screen.height, matchMedia('(min-width: 1000px)').matches, document.visibilityState].join(' '))()</script>`
	const say = far + `<p id=o></p><script>const say = word => o.append(word + ' ')</script>`
	runAll(t, []scenario{
		{"sizes", sizes + `<a target=_blank href=/>Open</a>`, `goto / ; see "1280 720 1280 720 1280 720 1280 720 true visible" ; click link:Open ; tab 2
			see "1280 720 1280 720 1280 720 1280 720 true visible" ; viewport 375 667 ; see "375 667 375 667 375 667 375 667 false visible"`, ""},
		{"frames", say + `<div id=far></div><script>let n = 0; (function tick() { far.textContent = ++n; n < 40 ? requestAnimationFrame(tick) : say('counted') })()</script>`,
			`goto / ; see counted`, ""},
		{"animations", say + `<style>@keyframes in{from{opacity:0}}</style><div id=far style="animation:in .1s" onanimationend="say('ended')">x</div>
			<button onclick="document.startViewTransition(() => far.append('y')).finished.then(() => say('moved'))">Go</button>`,
			`goto / ; see ended ; click button:Go ; timeout 3s ; see moved`, ""},
		{"observers", say + `<div id=far><p elementtiming=a style="content-visibility:auto" oncontentvisibilityautostatechange="say('shown')">Large words</p>
			<img loading=lazy src="data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'/>" onload="this.decode().then(() => say('decoded'))"></div>
			<script>new IntersectionObserver(([e]) => say('ratio' + e.intersectionRatio)).observe(far)
			for (const type of ['paint', 'largest-contentful-paint', 'element']) new PerformanceObserver(() => say(type + '!')).observe({ type, buffered: true })</script>`,
			`goto / ; see ratio1 ; see shown ; see decoded ; see matches '(^| )paint!' ; see largest-contentful-paint! ; see element!`, ""},
		{"canvas in a worker", say + `<canvas id=far></canvas><script>const canvas = far.transferControlToOffscreen()
			const worker = new Worker(URL.createObjectURL(new Blob([` + "`" + `onmessage = ({ data }) => { const pen = data.getContext('2d'); let n = 0;
				(function tick() { pen.fillRect(n, n, 9, 9); ++n < 40 ? requestAnimationFrame(tick) : postMessage('drawn') })() }` + "`" + `])))
			worker.onmessage = e => say(e.data); worker.postMessage(canvas, [canvas])</script>`, `goto / ; see drawn`, ""},
		{"video", say + `<video id=far autoplay muted></video><script>const canvas = document.createElement('canvas'), pen = canvas.getContext('2d')
			far.srcObject = canvas.captureStream(); let x = 0, n = 0; setInterval(() => pen.fillRect(x++, 0, 9, 9), 20);
			(function next() { ++n < 25 ? far.requestVideoFrameCallback(next) : say('played') })()</script>`, `goto / ; see played`, ""},
		{"scrolling by keys and script", say + `<div id=far tabindex=0 onscrollend="say('at' + this.scrollTop)"><p style="height:900px;margin:0">Pane</p></div><div style="height:3000px"></div>
			<button style="position:fixed;top:99px" onclick="window.scrollTo({ top: 500, behavior: 'smooth' })">Glide</button><script>onscrollend = () => say('page' + scrollY)</script>`,
			`goto / ; click button:Glide ; see page500 ; click css:#far ; press End ; see at800 ; click button:Glide ; press End ; see matches 'page2[23]\d\d'`, ""},
		{"wheel", say + `<div id=far onscroll="say('at' + this.scrollTop)"><p style="height:900px;margin:0">Pane</p></div><script>onresize = () => say('resized')</script>`,
			`goto / ; wheel css:#far 120 ; see at120 ; gone resized ; tab new ; goto / ; wheel css:#far 50 ; see at50`, ""},
		{"wheel in a larger window", say + `<div id=far onwheel="say('turned')">Pane</div>`, `goto / ; viewport 1920 1080 ; wheel css:#far 120 ; see turned`, ""},
		{"pixels", say + `<canvas id=far onclick="this.getContext('2d').fillRect(0, 0, 9, 9)"></canvas><script>onresize = () => say('resized')</script>`,
			`goto / ; save was from canvas pixels ; expect canvas pixels = {{was}} ; click canvas ; expect canvas pixels != {{was}} ; gone resized`, ""},
	})
}

func TestATabThatHasLoadedNothing(t *testing.T) {
	runAll(t, []scenario{
		{"no way back", `Hi`, `goto / ; see Hi ; !back`, "no page there"},
		{"settings come first", `<body><script>document.body.append(innerWidth, matchMedia('(prefers-color-scheme:dark)').matches)</script>`,
			`viewport 400 600 ; media dark ; goto / ; see 400true`, ""},
		{"download", ``, `goto /say?text=abc&Content-Type=application/zip ; downloaded say* abc ; !see abc`, "shows no page"},
		{"no content", ``, `!goto /say?status=204`, "does not load"},
		{"second tab", `Hi`, `goto / ; tab new ; !see Hi`, "shows no page"},
		{"keys and pictures", `Hi`, `goto / ; tab new ; press a ; shot blank ; goto / ; see Hi`, ""},
		{"error at once", `Hi<script>boom()</script>`, `!goto /`, "boom"},
		{"tab without an opener", `<a target=_blank rel="noopener noreferrer" href="/say?text=Help">Open</a>`, `goto / ; click link:Open ; tab 2 ; see Help`, ""},
	})
}

func TestATabBehindAnotherGetsFrames(t *testing.T) {
	const page = `<a href=/?next>Next</a><a target=_blank href=/say?text=Help>Help</a><button onclick="count()">Count</button><p id=p></p>
		<script>function count(n = 0) { n < 30 ? requestAnimationFrame(() => count(n + 1)) : p.append('counted') }</script>`
	const behind = `goto / ; press Tab ; press Control+Enter ; tab 2`
	runAll(t, []scenario{
		{"opened behind", page, behind + ` ; url /?next ; click button:Count ; see counted`, ""},
		{"covered by a popup", page, `goto / ; click link:Help ; click button:Count ; see counted`, ""},
	})
}

func TestEveryKindOfTabGivesAPicture(t *testing.T) {
	onEachBrowser(t, func(t *testing.T, r *Runner) {
		env := serve(t, `<a href="/say?text=More">Next</a><button onclick="window.open()">Open</button>`)
		for _, source := range []string{
			"goto / ; tab new",
			"goto /say?text=abc&Content-Type=application/zip",
			"goto / ; click button:Open ; tab 2",
			"goto / ; click button:Open ; tab 2 ; tab 1",
			"goto / ; press Tab ; press Control+Enter ; tab 2 ; see More",
		} {
			result := r.Run(t.Context(), parse(t, strings.ReplaceAll(source, " ; ", "\n")), env, Options{Picture: true})
			size, err := jpeg.DecodeConfig(bytes.NewReader(result.Picture))
			if !result.OK || err != nil || size.Width != 1280 || size.Height != 720 {
				t.Errorf("%s: a picture of %d by %d (%v), and %s", source, size.Width, size.Height, err, toJSON(result))
			}
		}
	})
}
