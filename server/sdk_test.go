package server_test

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/rig"
	"example.com/longhaul/prompts"
)

// These tests use the official Go SDK's client, which shares no code with the server.

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

func overHTTP(url, token string) mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: bearer(token)}}
}

func connect(t *testing.T, transport mcp.Transport, revision string, options *mcp.ClientOptions) *mcp.ClientSession {
	t.Helper()
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options)
	session := must(client.Connect(context.Background(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision}))
	t.Cleanup(func() { session.Close() })
	return session
}

func call(t *testing.T, session *mcp.ClientSession, tool string, args rig.Args) rig.Reply {
	t.Helper()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		t.Fatalf("%s: %v", tool, err)
	}
	reply := rig.Reply{JSON: result.Content[0].(*mcp.TextContent).Text}
	if err := json.Unmarshal([]byte(reply.JSON), &reply); err != nil || result.IsError != (reply.Refused != "") {
		t.Fatalf("%s: %v in %s", tool, err, reply.JSON)
	}
	return reply
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// eachWay runs test over both transports at each revision, on a new project of two features.
func eachWay(t *testing.T, revisions []string, test func(*testing.T, *rig.Project, func(*mcp.ClientOptions) *mcp.ClientSession)) {
	for _, revision := range revisions {
		for name, transport := range map[string]func(*rig.Project) mcp.Transport{
			"stdio": func(p *rig.Project) mcp.Transport { return &mcp.CommandTransport{Command: p.Command("serve")} },
			"http":  func(p *rig.Project) mcp.Transport { return overHTTP(p.ServeHTTP()) },
		} {
			t.Run(revision+"/"+name, func(t *testing.T) {
				t.Parallel()
				p := rig.Sealed(t, 2)
				test(t, p, func(options *mcp.ClientOptions) *mcp.ClientSession {
					session := connect(t, transport(p), revision, options)
					rig.Equal(t, "revision", session.InitializeResult().ProtocolVersion, revision)
					return session
				})
			})
		}
	}
}

func TestOfficialClientCarriesOutASession(t *testing.T) {
	eachWay(t, []string{"2024-11-05", "2026-07-28"}, func(t *testing.T, p *rig.Project, dial func(*mcp.ClientOptions) *mcp.ClientSession) {
		session, ctx := dial(nil), t.Context()
		rig.Equal(t, "instructions", session.InitializeResult().Instructions, prompts.Instructions())
		rig.Equal(t, "tools", len(must(session.ListTools(ctx, nil)).Tools), len(allTools()))
		prompt := must(session.GetPrompt(ctx, &mcp.GetPromptParams{Name: "planner", Arguments: map[string]string{"goal": "A kite"}}))
		rig.Contains(t, prompt.Messages[0].Content.(*mcp.TextContent).Text, "A kite")

		rig.Equal(t, "next feature", call(t, session, "start_session", nil).NextFeature.ID, "1")
		rig.Equal(t, "before the work", call(t, session, "set_feature_pass", rig.Pass(1, rig.Check(1))).Refused, harness.CheckFailed)
		p.Build(1)
		rig.Equal(t, "grade", call(t, session, "set_feature_pass", rig.Pass(1, rig.Check(1))).Grade, harness.RedGreen)
		rig.Equal(t, "commit", call(t, session, "commit_checkpoint", rig.Args{"message": "Build part 1"}).Commit, p.Git("rev-parse", "HEAD"))
		rig.Contains(t, must(session.ReadResource(ctx, &mcp.ReadResourceParams{URI: "longhaul://features/1"})).Contents[0].Text, "red_green")
	})
}

func TestOwnerApprovesAdditionsByElicitation(t *testing.T) {
	eachWay(t, []string{"2025-06-18", "2026-07-28"}, func(t *testing.T, _ *rig.Project, dial func(*mcp.ClientOptions) *mcp.ClientSession) {
		features := rig.Args{"features": []rig.Args{{"description": "Dark mode"}}}
		unable := dial(nil)
		call(t, unable, "start_session", nil)
		call(t, unable, "claim_feature", nil)
		rig.Equal(t, "without elicitation", call(t, unable, "add_features", features).Refused, harness.OwnerNeeded)

		answers := make(chan string, 1)
		session := dial(&mcp.ClientOptions{ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			rig.Contains(t, req.Params.Message, "Dark mode")
			return &mcp.ElicitResult{Action: <-answers}, nil
		}})
		for _, no := range []string{"cancel", "decline"} {
			answers <- no
			rig.Equal(t, no, call(t, session, "add_features", features).Refused, harness.OwnerNeeded)
			rig.Equal(t, "unanswered questions", len(answers), 0)
		}
		answers <- "accept"
		rig.Equal(t, "total", call(t, session, "add_features", features).Total, 3)
		rig.Equal(t, "waiting proposals", len(call(t, session, "read_progress", nil).ForOwner), 0)
	})
}
