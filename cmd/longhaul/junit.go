package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"

	"example.com/longhaul/internal/harness"
)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Time     float64     `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	Time    float64      `xml:"time,attr"`
	Failure *junitDetail `xml:"failure"`
	Error   *junitDetail `xml:"error"`
	Skipped *junitDetail `xml:"skipped"`
	Output  string       `xml:"system-out,omitempty"`
}

type junitDetail struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func saveJUnit(path string, v harness.Verification) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, junitOf(v), 0o644)
}

// junitOf renders a verification for CI systems. A broken seal is a failed case.
func junitOf(v harness.Verification) []byte {
	if len(v.Violations) > 0 {
		v.Cases = append([]harness.Case{{ID: "seal", Outcome: harness.OutcomeFailed, Why: strings.Join(v.Violations, "; ")}}, v.Cases...)
	}
	suite := junitSuite{
		Name: "longhaul", Tests: len(v.Cases), Time: float64(v.Millis) / 1000,
		Failures: v.Count(harness.OutcomeFailed), Errors: v.Count(harness.OutcomeUnavailable), Skipped: v.Count(harness.OutcomeSkipped),
	}
	for _, c := range v.Cases {
		out := junitCase{Name: strings.TrimSpace(c.ID + " " + c.Title), Class: "longhaul", Time: float64(c.Millis) / 1000}
		switch detail := (&junitDetail{c.Why, c.Output}); c.Outcome {
		case harness.OutcomeFailed:
			out.Failure = detail
		case harness.OutcomeUnavailable:
			out.Error = detail
		case harness.OutcomeSkipped:
			out.Skipped = detail
		case harness.OutcomeFlaky:
			out.Output = c.Why
		}
		suite.Cases = append(suite.Cases, out)
	}
	data, err := xml.MarshalIndent(suite, "", "  ")
	if err != nil {
		panic(err) // The suite holds only what XML can.
	}
	return append(append([]byte(xml.Header), data...), '\n')
}
