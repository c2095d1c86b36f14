// Package tools defines longhaul's MCP tools, one to a file. Each hands over to
// internal/harness, where the rules are.
package tools

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/invopop/jsonschema"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"example.com/longhaul/internal/harness"
)

// Projects finds the project that a call is about. An empty path means the default one.
type Projects func(path string) (*harness.Project, error)

// Set is the tools of one server.
type Set struct {
	projects Projects
	jobs     *jobs
}

// New returns tools that work on the given projects. A call that takes longer than hold
// answers that it is running, and can be joined. With no hold, calls wait to the end.
func New(projects Projects, hold time.Duration) *Set {
	return &Set{projects: projects, jobs: newJobs(hold)}
}

// Close cancels the calls that are still running, and waits for them.
func (s *Set) Close() { s.jobs.close() }

// All returns every tool, in the order of an agent session.
func (s *Set) All() []server.ServerTool {
	return []server.ServerTool{
		initProject.bind(s), addFeatures.bind(s), startSession.bind(s), readProgress.bind(s), listFailingFeatures.bind(s),
		claimFeature.bind(s), runInit.bind(s), smokeTest.bind(s), tryCheck.bind(s), setFeaturePass.bind(s),
		commitCheckpoint.bind(s), rollback.bind(s), reviewFeature.bind(s),
	}
}

// effect is what a tool can do, from which its annotations follow.
type effect int

const (
	// reads changes nothing.
	reads effect = iota
	// records changes only longhaul's files, and commits them.
	records
	// replaces changes the work tree, after saving it.
	replaces
	// executes runs the project's own commands, which can do anything.
	executes
)

// tool is one tool, defined by its input and output types.
type tool[In input, Out any] struct {
	name, description string
	effect            effect
	idempotent        bool
	// core tools are those of an ordinary agent session. Hosts that defer tools are asked not to.
	core bool
	run  func(context.Context, *harness.Project, In) (Out, error)
	// picture is set by a tool that can attach one. Such a tool sends no structured
	// content, since hosts that get both drop one.
	picture func(Out) []byte
}

type input interface{ project() string }

// where is the argument that every tool takes.
type where struct {
	Project string `json:"project,omitempty" jsonschema_description:"Folder, if not the default"`
}

func (w where) project() string { return w.Project }

func (t tool[In, Out]) bind(s *Set) server.ServerTool {
	schema := schemaOf[In]()
	def := mcp.NewToolWithRawSchema(t.name, t.description, harness.JSON(schema))
	def.Annotations = mcp.ToolAnnotation{
		ReadOnlyHint:    new(t.effect == reads),
		DestructiveHint: new(t.effect >= replaces),
		IdempotentHint:  new(t.idempotent || t.effect == reads),
		OpenWorldHint:   new(t.effect == executes),
	}
	if t.core {
		def.Meta = mcp.NewMetaFromMap(map[string]any{"anthropic/alwaysLoad": true})
	}
	return server.ServerTool{Tool: def, Handler: func(ctx context.Context, req mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var in In
		if err := decode(req, &in); err != nil {
			return BadArguments(t.name, err.Error()), nil
		}
		p, err := s.projects(in.project())
		if err != nil {
			return refusal(ctx, nil, err), nil
		}
		ctx = context.WithValue(ctx, requestKey{}, req)
		call := func(ctx context.Context) *mcp.CallToolResult { return t.call(ctx, p, in) }
		if t.effect == reads {
			return call(ctx), nil
		}
		return s.jobs.join(ctx, req, jobKey{p.Dir, t.name, string(harness.JSON(in))}, call), nil
	}}
}

type requestKey struct{}

func (t tool[In, Out]) call(ctx context.Context, p *harness.Project, in In) (result *mcp.CallToolResult) {
	defer func() {
		if cause := recover(); cause != nil {
			result = refusal(ctx, p, fmt.Errorf("a fault in longhaul: %v", cause))
		}
	}()
	out, err := t.run(ctx, p, in)
	if ask, ok := errors.AsType[*question](err); ok {
		return ask.result
	} else if err != nil {
		return refusal(ctx, p, err)
	}
	if t.picture != nil {
		return withPicture(fit(ctx, p, out), t.picture(out))
	}
	return structured(fit(ctx, p, out))
}

// schemaOf returns a flat schema: some hosts drop every tool on meeting a reference.
// It allows unknown arguments, since one host adds its own; decode catches the rest.
func schemaOf[In any]() *jsonschema.Schema {
	r := jsonschema.Reflector{DoNotReference: true, Anonymous: true, AllowAdditionalProperties: true}
	schema := r.ReflectFromType(reflect.TypeFor[In]())
	schema.Version = ""
	return schema
}
