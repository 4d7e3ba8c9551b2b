package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
)

// secrets are the values that a unit's review must not show. Variables and chart values carry them out of Secrets into
// any field of any object, so it is not enough to hide the changes of Secrets.
type secrets []kube.SecretValues

// secretsOf returns the values of a unit's own Secrets, and those that reached it or a unit above it as inputs.
func secretsOf(ctx context.Context, p *pair) secrets {
	var all secrets
	for _, s := range []*side{p.before, p.after} {
		if s == nil || !s.rendered {
			continue
		}
		all = append(all, s.Secrets, kube.SecretValuesOf(slices.Concat(s.Objects, s.Hooks)))
		for parent := s.Parent; parent != nil; parent = parent.Parent {
			if rendered, err := parent.Render(ctx); err == nil { // It was rendered when it declared its child.
				all = append(all, rendered.Secrets)
			}
		}
	}
	return all
}

func (s secrets) hide(text string) string {
	for _, values := range s {
		text = values.Hide(text)
	}
	return text
}

func (s secrets) hideAll(lines []string) []string {
	lines = slices.Clone(lines)
	for i, line := range lines {
		lines[i] = s.hide(line)
	}
	return lines
}

func (s secrets) hideID(id kube.ID) kube.ID {
	id.Namespace, id.Name = s.hide(id.Namespace), s.hide(id.Name)
	return id
}

// hideValue returns a copy of a decoded JSON value with the secrets hidden.
func (s secrets) hideValue(value any) any {
	switch value := value.(type) {
	case map[string]any:
		hidden := make(map[string]any, len(value))
		for key, element := range value {
			hidden[s.hide(key)] = s.hideValue(element)
		}
		return hidden
	case []any:
		hidden := make([]any, len(value))
		for i, element := range value {
			hidden[i] = s.hideValue(element)
		}
		return hidden
	case string:
		return s.hide(value)
	case int64, float64: // Flux turns a variable that holds digits into a number.
		if digits := fmt.Sprint(value); s.hide(digits) != digits {
			return kube.Hidden
		}
	}
	return value
}

// hideIn hides the secrets in everything of a unit's review that is printed.
func (s secrets) hideIn(u *Unit) {
	u.Name, u.From, u.To = s.hide(u.Name), s.hide(u.From), s.hide(u.To)
	for i := range u.Findings {
		s.hideInFinding(&u.Findings[i])
	}
	for _, c := range u.Changes {
		s.hideInChange(c)
	}
}

func (s secrets) hideInFinding(f *check.Finding) {
	f.ID = string(f.Check) + s.hide(strings.TrimPrefix(f.ID, string(f.Check)))
	f.Path, f.Message, f.Fix, f.Details = s.hide(f.Path), s.hide(f.Message), s.hide(f.Fix), s.hideAll(f.Details)
	for i, id := range f.Objects {
		f.Objects[i] = s.hideID(id)
	}
	for i, location := range f.Locations {
		f.Locations[i].Object = s.hideID(location.Object)
	}
}

func (s secrets) hideInChange(c *plan.Change) {
	c.Object, c.Schema = s.hideID(c.Object), s.hideAll(c.Schema)
	for _, other := range []**kube.ID{&c.Replaces, &c.ReplacedBy} {
		if *other != nil {
			*other = new(s.hideID(**other))
		}
	}
	for i, field := range c.Fields {
		c.Fields[i] = plan.Field{Path: s.hide(field.Path), From: s.hideValue(field.From), To: s.hideValue(field.To)}
	}
	if c.Permissions != nil {
		for _, permissions := range [][]plan.Permission{c.Permissions.Gained, c.Permissions.Lost} {
			for i, permission := range permissions {
				permissions[i].Resources = s.hideAll(permission.Resources)
			}
		}
	}
	if c.Action == plan.Create && c.Object.Type().IsWorkload() { // A report takes a new workload's images from here.
		content, _ := s.hideValue(c.Result.Merged.Object).(map[string]any)
		c.Result.Merged = &kube.Object{Object: content}
	}
}
