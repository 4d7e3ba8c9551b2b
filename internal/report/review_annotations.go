package report

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/review"
	"opgrade.dev/opgrade/internal/text"
)

// annotation is a finding on one line of the repository.
type annotation struct {
	review.Position
	finding review.Finding
	// lines are the message, already printable.
	lines []string
	// fingerprint stays the same when the line moves, so that a code host does not report the finding as new.
	fingerprint string
}

// annotationAtChange puts a finding on the line that changes its unit.
func annotationAtChange(f review.Finding) annotation {
	view := (&viewBuilder{}).finding(f.Finding)
	lines := slices.Concat([]string{view.Message, view.Subject}, text.Shorten(view.Details, commentDetails))
	lines = append(lines, fmt.Sprintf("In %s, for %s.", f.Unit, f.Cluster))
	if f.Fix != "" {
		lines = append(lines, "Fix: "+f.Fix)
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	return annotation{
		Position: f.Position, finding: f, lines: mapped(lines, text.Printable), fingerprint: fingerprint(f, ""),
	}
}

// annotationsAtInstances repeats a finding on the first line of each instance that it is about.
func annotationsAtInstances(f review.Finding) []annotation {
	return mapped(f.Locations, func(at kube.Location) annotation {
		lines := []string{f.Message, fmt.Sprintf("This affects %s. The cause is the change of %s at %s.",
			at.Object, f.Unit, kube.Location{File: f.File, Line: f.Line})}
		return annotation{
			Position: review.Position{File: at.File, Line: at.Line}, finding: f, lines: mapped(lines, text.Printable),
			fingerprint: fingerprint(f, at.Object.String()+" "+at.File),
		}
	})
}

// annotations returns those on changed lines first, because a code host shows only the first few.
func annotations(result *review.Result) []annotation {
	return slices.Concat(mapped(result.Findings, annotationAtChange),
		slices.Concat(mapped(result.Findings, annotationsAtInstances)...))
}

func fingerprint(f review.Finding, instance string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", []string{f.Cluster, f.Unit, f.ID, instance})))
}

// levelOf returns a format's word for a severity.
func levelOf(severity check.Severity, block, warn, info string) string {
	return map[check.Severity]string{check.Block: block, check.Warn: warn, check.Info: info}[severity]
}

// workflowCommands returns the annotations as commands of GitHub Actions, one to a line.
func workflowCommands(result *review.Result) string {
	message := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	var out lineBuffer
	for _, a := range annotations(result) {
		out.linef("::%s file=%s,line=%d,title=opgrade %s::%s", levelOf(a.finding.Severity, "error", "warning", "notice"),
			property.Replace(text.Printable(a.File)), max(a.Line, 1), a.finding.Check,
			message.Replace(withoutLogCommands(strings.Join(a.lines, "\n"), FormatText)))
	}
	return out.String()
}

// codeQualityIssue is one entry of GitLab's code quality report.
type codeQualityIssue struct {
	Description string     `json:"description"`
	CheckName   check.Name `json:"check_name"`
	Fingerprint string     `json:"fingerprint"`
	Severity    string     `json:"severity"`
	Location    struct {
		Path  string `json:"path"`
		Lines struct {
			Begin int `json:"begin"`
		} `json:"lines"`
	} `json:"location"`
}

func codeQuality(result *review.Result) []codeQualityIssue {
	return mapped(annotations(result), func(a annotation) codeQualityIssue {
		issue := codeQualityIssue{
			Description: strings.Join(a.lines, " | "), CheckName: a.finding.Check, Fingerprint: a.fingerprint,
			Severity: levelOf(a.finding.Severity, "blocker", "minor", "info"),
		}
		issue.Location.Path, issue.Location.Lines.Begin = a.File, max(a.Line, 1)
		return issue
	})
}

// These types are the part of SARIF 2.1.0 that a review needs.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name  string      `json:"name"`
				Rules []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Results []sarifResult `json:"results"`
	}
	sarifRule struct {
		ID check.Name `json:"id"`
	}
	sarifResult struct {
		RuleID  check.Name `json:"ruleId"`
		Level   string     `json:"level"`
		Message struct {
			Text string `json:"text"`
		} `json:"message"`
		Locations           []sarifLocation   `json:"locations"`
		RelatedLocations    []sarifLocation   `json:"relatedLocations,omitempty"`
		PartialFingerprints map[string]string `json:"partialFingerprints"`
	}
	sarifLocation struct {
		PhysicalLocation struct {
			ArtifactLocation struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
)

// sarifRelatedLocations is how many locations of one result GitHub shows.
const sarifRelatedLocations = 100

// newSARIF returns one result for each finding, on the changed line, with the instances as related locations.
func newSARIF(result *review.Result) sarifLog {
	var run sarifRun
	noLinks := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`) // SARIF's plain text has a syntax for links.
	run.Results = mapped(result.Findings, func(f review.Finding) sarifResult {
		a := annotationAtChange(f)
		related := distinct(mapped(annotationsAtInstances(f), sarifLocationOf))
		r := sarifResult{
			RuleID: f.Check, Level: levelOf(f.Severity, "error", "warning", "note"),
			Locations:           []sarifLocation{sarifLocationOf(a)},
			RelatedLocations:    related[:min(len(related), sarifRelatedLocations)],
			PartialFingerprints: map[string]string{"opgrade/v1": a.fingerprint},
		}
		r.Message.Text = noLinks.Replace(strings.Join(a.lines, "\n"))
		return r
	})
	run.Tool.Driver.Name = "opgrade"
	run.Tool.Driver.Rules = distinct(mapped(run.Results, func(r sarifResult) sarifRule { return sarifRule{ID: r.RuleID} }))
	return sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}}
}

func sarifLocationOf(a annotation) sarifLocation {
	var l sarifLocation
	l.PhysicalLocation.ArtifactLocation.URI = (&url.URL{Path: a.File}).String()
	l.PhysicalLocation.Region.StartLine = max(a.Line, 1)
	return l
}
