package harness

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"example.com/longhaul/internal/settings"
)

// Review says when an evaluator must accept passes before the project is done.
type Review string

// The settings of Rules.Review.
const (
	ReviewOff   Review = "off"
	ReviewEach  Review = "each"
	ReviewFinal Review = "final"
)

// Rules are the owner's settings, sealed with the list.
type Rules struct {
	FeaturesPerSession int      `toml:"features_per_session" json:"features_per_session" comment:"New features that one agent session may pass. 0 is no limit."`
	Gates              []string `toml:"gates" json:"gates,omitempty" comment:"Test, lint and type-check commands. Each binds checkpoints once it has been green."`
	ReplaySeconds      int      `toml:"replay_seconds" json:"replay_seconds" comment:"How long a checkpoint may spend replaying older checks. 0 is no limit."`
	Review             Review   `toml:"review" json:"review" comment:"Whether an evaluator must accept passes: off, each or final."`
	AgentMayAdd        bool     `toml:"agent_may_add" json:"agent_may_add,omitempty" comment:"Let the agent add features after work has begun."`
	ProveInherited     bool     `toml:"prove_inherited" json:"prove_inherited,omitempty" comment:"Treat passes from before adoption as work to be proved."`
	MaxAttempts        int      `toml:"max_attempts" json:"max_attempts" comment:"Agent sessions that a feature gets before it is handed to you. 0 is no limit."`
	Reset              string   `toml:"reset" json:"reset,omitempty" comment:"A command that restores test data before a failed check's second try."`
	PassEnv            []string `toml:"pass_env" json:"pass_env,omitempty" comment:"Keys and tokens in your environment that the app and checks may see."`
	ExternalApp        bool     `toml:"external_app" json:"external_app,omitempty" comment:"Accept an app at app.toml's url that longhaul did not start."`
	CommitAllow        []string `toml:"commit_allow" json:"commit_allow,omitempty" comment:"Patterns of files to commit although they look secret, huge or vendored."`
	Remote             string   `toml:"remote" json:"remote,omitempty" comment:"The git remote through which agents on several machines share work."`
}

func defaultRules() Rules {
	return Rules{FeaturesPerSession: 1, ReplaySeconds: 30, Review: ReviewOff, MaxAttempts: 3}
}

// parseRules reads rules.toml. Keys that it leaves out have their defaults.
func parseRules(data []byte) (Rules, error) {
	rules := defaultRules()
	source, err := settings.Text(data)
	if err == nil {
		err = settings.Decode(source, &rules)
	}
	rules.Review = Review(strings.ToLower(strings.TrimSpace(string(rules.Review))))
	switch {
	case err != nil:
	case !slices.Contains([]Review{ReviewOff, ReviewEach, ReviewFinal}, rules.Review):
		err = fmt.Errorf("review is %q, but must be off, each or final", rules.Review)
	case min(rules.FeaturesPerSession, rules.ReplaySeconds, rules.MaxAttempts) < 0:
		err = errors.New("features_per_session, replay_seconds and max_attempts cannot be negative")
	case slices.ContainsFunc(rules.Gates, isBlank):
		err = errors.New("gates holds an empty command")
	case strings.HasPrefix(rules.Remote, "-"):
		err = fmt.Errorf("remote is %q, which is no remote's name", rules.Remote)
	}
	if err != nil {
		return rules, fmt.Errorf("%s: %w", RulesPath, err)
	}
	return rules, nil
}

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }

// file renders the rules with their explanations.
func (r Rules) file() []byte {
	data, err := toml.Marshal(r)
	if err != nil {
		panic(err) // Rules holds only what TOML can.
	}
	return append([]byte("# The owner's rules. They are sealed: after an edit, run `longhaul amend`.\n\n"), data...)
}

// changesTo lists how other differs from r, a rule to a line.
func (r Rules) changesTo(other Rules) []string {
	var changes []string
	was := strings.Split(string(r.file()), "\n")
	for i, line := range strings.Split(string(other.file()), "\n") {
		if line != was[i] {
			_, old, _ := strings.Cut(was[i], " = ")
			changes = append(changes, fmt.Sprintf("%s (was %s)", line, old))
		}
	}
	return changes
}
