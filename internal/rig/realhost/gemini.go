package realhost

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"example.com/longhaul/internal/git/gittest"
	"example.com/longhaul/internal/rig/npm"
)

// GeminiVersion is the release of Gemini CLI that the tests run.
const GeminiVersion = "0.72.0"

const geminiPrefix = "mcp_longhaul_"

// NewGemini is NewClaude for Gemini CLI, which is gemini in Bin. Its user trusts every folder.
// Write and Bash are not its tools: it has write_file and run_shell_command, with the same inputs.
// Its conversations must not overlap, since the API does not tell them apart.
func NewGemini(t testing.TB, script Script) *Host {
	t.Helper()
	h, api := newHost(t, script, (*mock).google)
	h.Link(t, "node", "node")
	h.Link(t, "gemini", filepath.Join(npm.Install(t, "@google/gemini-cli@"+GeminiVersion), ".bin", "gemini"))
	h.Env = append(h.Env, "GEMINI_API_KEY=dummy", "GOOGLE_GEMINI_BASE_URL="+api, "GEMINI_CLI_TRUST_WORKSPACE=true")
	gittest.Write(t, h.Home, ".gemini/settings.json", `{
  "model": {"name": "gemini-2.5-pro"},
  "general": {"enableAutoUpdate": false},
  "privacy": {"usageStatisticsEnabled": false},
  "security": {"auth": {"selectedType": "gemini-api-key"}}
}
`)
	return h
}

type part struct {
	Text             string
	InlineData       *struct{}
	FunctionResponse *struct {
		Response struct{ Output, Error string }
		Parts    []part
	}
}

// google speaks the Gemini API.
func (m *mock) google(w http.ResponseWriter, r *http.Request) {
	type content struct {
		Role  string
		Parts []part
	}
	var req struct {
		SystemInstruction content
		Contents          []content
		Tools             []struct{ FunctionDeclarations []struct{ Name string } }
	}
	if !strings.HasSuffix(r.URL.Path, ":streamGenerateContent") || json.NewDecoder(r.Body).Decode(&req) != nil {
		http.NotFound(w, r)
		return
	}
	var c Conversation
	for _, tools := range req.Tools {
		for _, tool := range tools.FunctionDeclarations {
			c.Tools = append(c.Tools, strings.Replace(tool.Name, geminiPrefix, LonghaulPrefix, 1))
		}
	}
	number := len(m.Conversations())
	for _, content := range append([]content{req.SystemInstruction}, req.Contents...) {
		if content.Role == "model" {
			number = len(m.Conversations()) - 1
		}
		for _, p := range content.Parts {
			if c.Text += "\n" + p.Text; p.FunctionResponse != nil {
				said := p.FunctionResponse.Response
				c.Results = append(c.Results, Result{said.Output + said.Error, said.Error != "", len(p.FunctionResponse.Parts) > 0})
			} else if p.InlineData != nil && len(c.Results) > 0 {
				c.Results[len(c.Results)-1].Picture = true
			}
		}
	}
	c.id = strconv.Itoa(number)
	step, _ := m.next(c)
	said := `{"text":` + quote(step.Text) + `}`
	if step.Tool != "" {
		said = `{"functionCall":{"name":` + quote(strings.Replace(step.Tool, LonghaulPrefix, geminiPrefix, 1)) + `,"args":` + step.arguments() + `}}`
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, `data: {"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}],`+
		`"usageMetadata":{"promptTokenCount":100,"candidatesTokenCount":10,"totalTokenCount":110}}`+"\n\n", said)
}
