package check

import "testing"

func TestOnlyVisibleTextIsSeen(t *testing.T) {
	runAll(t, []scenario{
		{"hidden by CSS", `<p style="display:none">a1</p><p style="visibility:hidden">a2</p><div style="opacity:0"><p>a3</p></div>
			<p style="position:absolute;left:-9999px">a4</p><p style="position:absolute;width:1px;height:1px;overflow:hidden;clip:rect(0,0,0,0)">a5</p>
			<div style="max-height:0;overflow:hidden"><p>a6</p></div><p style="font-size:0">a7</p><p style="color:transparent">a8</p>
			<details><summary>More</summary>a9<p>a10</p></details><div style="position:fixed;right:0;width:200px;transform:translateX(100%)">a11</div>
			<p hidden>a12</p><template>a13</template><script>"a14"</script><p style="transform:scale(0)">a15</p><p style="clip-path:inset(100%)">a16</p>
			<p style="text-indent:-9999px">a17</p><select><option>One<option>a18</select><dialog>a19</dialog><title>a20</title>
			<iframe style="display:none" srcdoc="a21"></iframe><input placeholder="a22"><select style="position:absolute;left:-999px"><option>a24</select><p style="content-visibility:hidden">a23</p>`,
			`goto / ; see More ; gone matches 'a\d' ; expect text:a3 hidden ; expect text:a6 hidden ; expect text:a11 hidden ; !see a1`, "text:a1 (hidden)"},
		{"shown in unusual ways", `<div style="height:20px;overflow:auto"><p style="margin-top:500px">scrolled</p></div><p style="margin-top:3000px">far down</p>
			<div style="height:0;overflow:hidden"><p style="position:fixed;top:50px">fixed</p><p style="position:absolute;top:90px">escaped</p></div>
			<h1 style="background:red;background-clip:text;color:transparent">painted</h1><b style="text-transform:uppercase">loud</b>
			<p>Hel<b>lo</b>,
			  <i>world</i></p><div style="display:contents">through</div><div style="visibility:hidden"><p style="visibility:visible">again</p></div>
			<svg width=99 height=30><text y=20>drawn</text></svg><input type=submit value=Send><style>u::after{content:" added"}</style><u>is</u>
			<p><span>3</span><span style="margin:9px">items</span>&nbsp;left`,
			`goto / ; see scrolled ; see "far down" ; see fixed ; see escaped ; see painted ; see loud ; see LOUD ; see "Hello, world" ; see through
			see again ; see drawn ; see Send ; see "is added" ; see "3 items left"`, ""},
		{"typed text", `<input aria-label=A><textarea aria-label=B></textarea><div contenteditable aria-label=C></div>`,
			`goto / ; fill label:A milk ; fill label:B milk ; fill label:C milk ; expect label:A value milk ; expect label:B value milk
			expect label:C text milk ; expect text:milk hidden ; !see milk`, "does not show"},
		{"part of a number", `<p>11 items, 2.5 kg</p>`, `goto / ; see "11 items" ; gone "5 kg" ; gone 111 ; !see "1 item"`, `text:"11 items, 2.5 kg"`},
		{"frames and shadow roots", `<x-a>slotted</x-a><x-b></x-b><iframe title=Near srcdoc="<button onclick=this.textContent='near done'>Go</button>"></iframe>
			<div style="height:1500px"></div><iframe title=Far src="OTHER/say?text=<input aria-label=Card><button onclick=this.append(this.previousSibling.value)>Go</button>"></iframe>
			<iframe sandbox srcdoc="boxed"></iframe>
			<script>document.querySelector('x-a').attachShadow({mode:'open'}).innerHTML='<button onclick="this.append(1)"><slot></slot></button>'
			document.querySelector('x-b').attachShadow({mode:'closed'}).innerHTML='<button onclick="this.append(2)">closed</button>'</script>`,
			`goto / ; see boxed ; click button:slotted ; see slotted1 ; click button:closed ; see closed2 ; expect button:Go count 2
			fill textbox:Card 42 ; click iframe:Far>>button:Go ; see Go42 ; !click button:Nope`, "nothing visible fits"},
	})
}

func TestActionsNeedAnElementThatAPersonCouldUse(t *testing.T) {
	runAll(t, []scenario{
		{"covered", `<button>Save</button><div id=veil style="position:fixed;inset:0"></div>`, `goto / ; !click button:Save`, `is covered by css:"#veil"`},
		{"covered field", `<input aria-label=Name><div id=veil style="position:fixed;inset:0"></div>`, `goto / ; !fill textbox:Name x`, "is covered"},
		{"covered frame", `<iframe srcdoc="<button>Pay</button>"></iframe><div style="position:fixed;inset:0"></div>`, `goto / ; see Pay ; !click button:Pay`, "is covered"},
		{"disabled", `<fieldset disabled><button><b>Save</b></button></fieldset>`, `goto / ; expect button:Save disabled ; !click text:Save`, "is disabled"},
		{"aria-disabled", `<div role=button aria-disabled=true>Save</div>`, `goto / ; !click button:Save`, "is disabled"},
		{"read-only", `<input aria-label=Name readonly>`, `goto / ; !fill textbox:Name x`, "is read-only"},
		{"transparent", `<button style="opacity:0">Save</button>`, `goto / ; expect button:Save hidden ; !click button:Save`, "is transparent"},
		{"hidden", `<button hidden>Save</button>`, `goto / ; !click button:Save`, "button:Save (hidden)"},
		{"similar name", `<button>Save as</button><a href=/>Save</a>`, `goto / ; !click button:Save`, `button:"Save as", link:Save`},
		{"ambiguous", `<li>milk <button>Delete</button><li>tea <button>Delete</button>`, `goto / ; !click button:Delete`,
			"2 elements fit button:Delete, so name one; nearest: listitem:milk>>button:Delete, listitem:tea>>button:Delete"},
		{"bad selector", ``, `goto / ; !expect css:a[ hidden`, "not a valid selector"},
		{"checkbox that resists", `<label><input type=checkbox onclick="return false">Agree</label>`, `goto / ; !check checkbox:Agree`, "is not checked"},
		{"missing option", `<select aria-label=Size><option>S<option>M</select>`, `goto / ; !select combobox:Size L`, "it has S, M"},
		{"becomes usable", `<button id=b disabled onclick="this.append('d')">Save</button><div id=v style="position:fixed;inset:0"></div>
			<script>setTimeout(() => b.disabled = false, 200); setTimeout(() => v.remove(), 400)</script>`, `goto / ; click button:Save ; see Saved`, ""},
		{"slides in", `<style>@keyframes in{from{transform:translateX(600px)}}</style><button style="animation:in .5s" onclick="this.append(this.getBoundingClientRect().x)">At</button>`,
			`goto / ; click button:At ; see At8`, ""},
		{"covered as the pointer arrives", `<button onmouseover="v.hidden=false" onclick="this.append('d')">Save</button><div id=v hidden style="position:fixed;inset:0"></div>`,
			`goto / ; !click button:Save`, "covered"},
		{"shown on hover", `<style>button{opacity:0}@media(hover:hover){li:hover button{opacity:1}}</style><li>milk <button onclick="this.parentNode.remove()">Delete</button>`,
			`goto / ; click button:Delete ; gone milk`, ""},
		{"behind a modal", `<button onclick="d.showModal()">Delete</button><dialog id=d><button onclick="d.close();document.body.append('Removed')">Delete</button></dialog>`,
			`goto / ; click button:Delete ; click button:Delete ; see Removed ; expect dialog hidden`, ""},
	})
}

func TestAssertionsWaitForThePageToCatchUp(t *testing.T) {
	const show = `.then(r => r.text()).then(s => document.body.append(s))`
	runAll(t, []scenario{
		{"slow data", `<body><script>fetch('/say?delay=700&text=Secret')` + show + `</script>`, `goto / ; timeout 2s ; !gone Secret`, "still shows"},
		{"debounced search", `<input aria-label=Q oninput="clearTimeout(window.t); t = setTimeout(() => fetch('/say?delay=200&text=Secret')` + show + `, 400)">`,
			`goto / ; type textbox:Q abcde ; timeout 2s ; !expect text:Secret count 0`, `is "1"`},
		{"data that never comes", `<script>fetch('/say?delay=60000')</script>`, `goto / ; !gone Secret`, "still waits for GET /say?delay=60000"},
		{"long poll", `<script>fetch('/say?delay=60000')</script>`, `allow pending /say ; goto / ; gone Secret`, ""},
		{"restless page", `<p id=p></p><script>(function spin() { p.textContent = performance.now(); requestAnimationFrame(spin) })();
			(function poll() { fetch('/say?t=' + Date.now()).then(() => setTimeout(poll, 30)) })(); fetch('/say?Cache-Control=no-store&text=unread')</script><button onclick="this.remove()">Go</button>`,
			`goto / ; click button:Go ; gone Go`, ""},
		{"late redirect", `<script>setTimeout(() => history.replaceState(0, '', '/login?next=/admin'), 200)</script>`, `goto /admin ; timeout 3s ; !url /admin`, "/login"},
		{"place of an exception", `<button onclick="go()">Go</button><script>const go = () => null.x</script>`, `goto / ; !click button:Go`, "(reading 'x') at go (http://"},
		{"the page's own stacks", `<body><script>function inner() { return new Error().stack }; document.body.append(inner())</script>`, `goto / ; see "at inner"`, ""},
		{"late exception", `<button onclick="setTimeout(() => { throw new Error('boom') }, 900)">Go</button>`, `goto / ; !click button:Go`, "uncaught Error: boom"},
		{"late 500", `<button onclick="fetch('/say?delay=700&status=500')">Go</button>`, `goto / ; !click button:Go`, "answered 500"},
		{"rejected promise", `<button onclick="Promise.reject(new Error('boom'))">Go</button>`, `goto / ; !click button:Go`, "boom"},
		{"allowed errors", `Hi<script>fetch('/say?status=500'); throw 1</script>`, `allow errors ; goto / ; see Hi`, ""},
		{"lesser errors", `Hi<script>fetch('/say?status=404'); console.error('hm')</script>`, `goto / ; see Hi`, ""},
		{"reload waits for a save", `<body><button onclick="fetch('/say?delay=300&Set-Cookie=a%3Dkept')">Save</button><script>document.body.append(document.cookie)</script>`,
			`goto / ; click button:Save ; reload ; see kept`, ""},
		{"slow page", `<a href="/say?delay=600&text=<button>Next</button>">Go</a><button>Next</button>`, `goto / ; click link:Go ; click button:Next ; expect link hidden`, ""},
	})
}

func TestBrowserCommands(t *testing.T) {
	runAll(t, []scenario{
		{"form", `<form action=/done><label>Name * <input name=n value=old></label><label>Size <select name=s><option>S<option value=m>Medium</select></label>
			<label><input type=checkbox name=c style="display:none"> Gift</label><input type=date name=d aria-label=Day><input name=e aria-label=Extra value=x required>
			<input type=radio name=r value=1 id=r><label for=r>Fast</label><button>Send</button></form>`,
			`goto / ; fill textbox:Name "é 😀" ; expect textbox:Name focused ; select combobox:Size Medium ; expect combobox:Size value m ; check checkbox:Gift
			check checkbox:Gift ; expect checkbox:Gift checked ; uncheck label:Gift ; expect checkbox:Gift unchecked ; check radio:Fast ; fill label:Day 2030-01-31
			fill textbox:Extra "" ; expect textbox:Extra invalid ; type "Aé." ; press Enter ; url "/done?n=é+😀&s=m&d=2030-01-31&e=Aé.&r=1"
			back ; url / ; forward ; url /done`, ""},
		{"pointer and keys", `<p id=p ondblclick="o.append('dbl ')" oncontextmenu="o.append('menu '); return false" onmouseenter="o.append('over ')">Here</p>
			<canvas onclick="o.append(event.offsetX + ',' + event.offsetY + ' ')"></canvas><input aria-label=I value=old><p id=o></p>
			<script>onkeydown = e => { if (e.ctrlKey && e.key == 'k') o.append('palette') }</script>`,
			`goto / ; hover text:Here ; dblclick text:Here ; rightclick text:Here ; click canvas 30 20 ; press Ctrl+K ; see matches "^.*over dbl menu (29|30),(19|20) palette$"
			press Shift+Tab ; click textbox:I ; press Control+a ; press x ; expect textbox:I value x`, ""},
		{"dialogs", `<button onclick="alert('Hi'); o.append(confirm('Sure?'), prompt('Name?', 'anon'))">Go</button><p id=o>`,
			`goto / ; click button:Go ; alerted Hi ; see trueanon ; dialog dismiss ; click button:Go ; see trueanonfalsenull ; dialog accept Ada ; click button:Go ; see trueanonfalsenulltrueAda
			alerted Hi ; alerted Hi ; !alerted Hi`, `prompt "Name?" (accepted)`},
		{"native drag", `<p draggable=true ondragstart="event.dataTransfer.setData('text', 'card')">Card</p>
			<div style="margin-top:99px" ondragover="return false" ondrop="this.append(' got ' + event.dataTransfer.getData('text'))">Done</div>`,
			`goto / ; drag text:Card text:Done ; see "Done got card"`, ""},
		{"pointer drag", `<p id=p onpointerdown="window.x = event.x">Knob</p><script>onpointerup = e => p.append(' by ' + (e.x - x))</script>`,
			`goto / ; drag text:Knob 120 0 ; see "by 120"`, ""},
		{"scopes", `<table><tr><td>milk shake<td><button onclick="this.closest('tr').remove()">Delete</button><tr><td>milk<td><button onclick="this.closest('tr').remove()">Delete</button>
			<tr><td>tea<td><button>>></button></table>`,
			`goto / ; expect row count 3 ; expect row:milk count 2 ; click row:milk>>button:Delete ; expect row>>first>>cell>>first text "milk shake"
			expect row>>last text has tea ; expect cell:"milk*" visible ; expect row:tea>>button:>> enabled ; expect row:te count 0`, ""},
		{"values", `<title>Shop</title><p data-testid=sum style="color:red;width:200px">Total: $1,204.50</p><a href="/o/77" aria-current=page>Order 77</a>`,
			`goto / ; title Shop ; expect testid:sum text > 1204 ; expect testid:sum text <= 1204.5 ; expect testid:sum css color red ; expect testid:sum css color #f00
			expect testid:sum width 200 ; expect link attr aria-current page ; save n from link text matches '(\d+)' ; save sum from testid:sum text
			goto /o/{{n}} ; url = /o/77 ; see {{sum}} ; see matches 'Order \d+' ; !expect testid:sum text Total`, `but should be "Total"`},
		{"layout", `<style>@media(prefers-color-scheme:dark){body{color:#fff}}</style><div id=wide style="width:600px;height:3000px">x</div><p>End</p>
			<script>onscroll = () => scrollY > 2000 && (document.title = 'more')</script>`,
			`goto / ; fits ; scroll bottom ; title more ; expect text:End inview ; scroll top ; expect text:End top > 720 ; scroll text:End ; expect text:End inview
			media dark ; expect css:body css color white ; viewport 375 667 ; !fits`, "608px wide in a 375px window"},
		{"download", `<a download=list.csv href="data:,a,b">Export</a>`, `goto / ; click link:Export ; downloaded list.csv ; downloaded *.csv a,b ; !downloaded list.pdf`, "there was list.csv"},
		{"users and tabs", `<body><button onclick="localStorage.who = 'Ada'">Log in</button><a target=_blank href="/say?text=Help">Open</a><script>document.body.append(localStorage.who ?? 'nobody')</script>`,
			`goto / ; click button:"Log in" ; click link:Open ; tab 2 ; see Help ; tab close ; see nobody ; tab new ; goto / ; see Ada
			user other ; goto / ; see nobody ; user 1 ; see Ada ; !tab 4`, "no tab 4"},
		{"error in a popup", `<button onclick="window.open('/say?text=<script>boom()</script>')">Go</button>`, `goto / ; !click button:Go`, "boom"},
		{"offline", `<button onclick="fetch('/say').then(() => 'up', () => 'down').then(s => o.append(s))">Go</button><p id=o>`,
			`goto / ; offline ; click button:Go ; see down ; online ; click button:Go ; see downup`, ""},
		{"clipboard", `<button onclick="navigator.clipboard.writeText('copied')">Copy</button><input aria-label=I>`,
			`goto / ; clipboard = "" ; click button:Copy ; clipboard copied ; click textbox:I ; press Control+v ; expect textbox:I value copied`, ""},
		{"stubs", `<button onclick="o.append('Loading'); fetch('/say?text=real').then(async r => o.textContent = r.status + await r.text())">Go</button><p id=o>`,
			`stub GET /say 503 down ; goto / ; click button:Go ; see 503down ; stub GET /say hold ; click button:Go ; gone real ; see downLoading ; stub GET /say off ; see 200real`, ""},
		{"unused stub", `Hi`, `timeout 5s ; !stub GET /* 500 Hello ; goto / ; see Hi ; gone Hello`, "never made this request"},
		{"stubbed success", `Hi`, `goto / ; !stub GET {{url}}/api 200 []`, "not succeed"},
		{"cookies are shared with http", `<body><script>document.body.append(document.cookie); document.cookie = 'b=2'</script>`,
			`http GET /say?Set-Cookie=a%3D1 ; goto / ; see a=1 ; http GET /echo ; received X-Cookie b=2 ; user other ; http GET /echo ; received X-Cookie = ""`, ""},
	})
}
