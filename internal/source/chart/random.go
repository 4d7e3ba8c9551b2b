package chart

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"

	"opgrade.dev/opgrade/internal/kube"
)

// Stable describes a render without what is drawn anew each time, such as passwords, certificates and the time. Two
// renders of one request have the same Stable, so a plan's digest can be computed from it.
type Stable struct {
	// Hooks are the hooks with placeholders for their random parts. They are for hashing, and must not be run.
	Hooks []*helmrelease.Hook
	// placeholders holds the replacement for each random value of the real render.
	placeholders map[drawnValue]string
}

// drawnValue identifies a random value. Its path has no list indexes and its object no namespace, so that it is still
// found after the object has been placed in a namespace and merged with the user's edits.
type drawnValue struct {
	kind, name, path string
	value            any
}

// Stable finds the random parts of the output. If the chart called a random function, Stable renders it twice more with
// two sets of fixed results, and what differs is random. A chart that rejects those results keeps its random values, so
// its digest never matches, which is the safe outcome.
func (o *Output) Stable(ctx context.Context) Stable {
	stable := Stable{Hooks: o.Hooks}
	if !o.Random {
		return stable
	}
	fixed := []*Output{o.withSeed(ctx, 0), o.withSeed(ctx, 1)}
	if slices.Contains(fixed, o) {
		return stable
	}
	drawn, first, second := o.Release().Objects, fixed[0].Release().Objects, fixed[1].Release().Objects
	if len(first) != len(drawn) || len(second) != len(drawn) {
		return stable
	}
	stable.Hooks, stable.placeholders = fixed[0].Hooks, map[drawnValue]string{}
	for i, object := range drawn {
		at := drawnValue{kind: object.GetKind(), name: object.GetName()}
		stable.compare(at, object.Object, first[i].Object, second[i].Object)
	}
	return stable
}

// Repeatable returns the output with placeholders for what is random, so that two charts can be compared. The result
// must never be applied.
func (o *Output) Repeatable(ctx context.Context) *Output { return o.withSeed(ctx, 0) }

// withSeed renders the chart again with fixedFunctions. It returns o itself if nothing is random, or if that fails.
func (o *Output) withSeed(ctx context.Context, seed int) *Output {
	if !o.Random {
		return o
	}
	prepared, files, err := o.renderer.repeatable(ctx, o.Values, seed)
	fixed := &Output{Chart: prepared, Values: o.Values, renderer: o.renderer}
	if err != nil || fixed.fill(files) != nil {
		return o
	}
	return fixed
}

func (s Stable) compare(at drawnValue, drawn, first, second any) {
	switch drawn := drawn.(type) {
	case map[string]any:
		first, _ := first.(map[string]any)
		second, _ := second.(map[string]any)
		for key, child := range drawn {
			s.compare(at.child(key), child, first[key], second[key])
		}
	case []any:
		for i, child := range drawn {
			s.compare(at, child, item(first, i), item(second, i))
		}
	default:
		if drawn != first || drawn != second {
			// The placeholder keeps the parts of the value that are not random, so changing those changes the digest.
			at.value = drawn
			s.placeholders[at] = fmt.Sprint("random: ", first)
		}
	}
}

func (d drawnValue) child(key string) drawnValue {
	d.path += "." + key
	return d
}

func item(list any, i int) any {
	if items, _ := list.([]any); i < len(items) {
		return items[i]
	}
	return nil
}

// Mask returns o with placeholders for its random values. It does not change o, which is an object of Output.Release
// or the result of merging one with a live object.
func (s Stable) Mask(o *kube.Object) *kube.Object {
	if len(s.placeholders) == 0 {
		return o
	}
	masked := o.DeepCopy()
	s.mask(drawnValue{kind: o.GetKind(), name: o.GetName()}, masked.Object)
	return masked
}

func (s Stable) mask(at drawnValue, value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			value[key] = s.mask(at.child(key), child)
		}
	case []any:
		for i, child := range value {
			value[i] = s.mask(at, child)
		}
	default:
		at.value = value
		if placeholder, drawn := s.placeholders[at]; drawn {
			return placeholder
		}
	}
	return value
}

// fixedFunctions returns replacements for the template functions whose results vary. The result of each replacement
// depends only on its arguments and on the seed, which is 0 or 1.
func fixedFunctions(seed int) template.FuncMap {
	type certificate struct{ Cert, Key string }
	text := func(arguments ...any) string {
		return fmt.Sprintf("x%x", sha256.Sum256(fmt.Append(nil, seed, arguments)))
	}
	letters := func(n int) string { return strings.Repeat("ab"[seed:seed+1], n) }
	functions := template.FuncMap{
		"randAlpha": letters, "randAlphaNum": letters, "randAscii": letters,
		"randNumeric": func(n int) string { return strings.Repeat("12"[seed:seed+1], n) },
		"randBytes":   func(n int) string { return base64.StdEncoding.EncodeToString([]byte(letters(n))) },
		"randInt":     func(low, high int) int { return []int{low, high - 1}[seed] },
		"uuidv4":      func() string { return fmt.Sprintf("0000000%d-0000-4000-8000-000000000000", seed) },
		"now": func() time.Time {
			return time.Date(2001+seed, time.Month(1+seed), 1+seed, seed, seed, seed, 0, time.UTC)
		},
		"keys": func(dicts ...map[string]any) []string { // Sprig returns the keys in a random order.
			keys := []string{}
			for _, dict := range dicts {
				keys = append(keys, slices.Sorted(maps.Keys(dict))...)
			}
			if seed == 1 {
				slices.Reverse(keys)
			}
			return keys
		},
	}
	for _, name := range []string{"ago", "bcrypt", "encryptAES", "genPrivateKey", "htpasswd", "shuffle"} {
		functions[name] = text
	}
	for _, name := range []string{
		"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
	} {
		functions[name] = func(arguments ...any) certificate {
			return certificate{Cert: text(arguments...), Key: text("key", arguments)}
		}
	}
	return functions
}

// watchedFunctions returns the real template functions whose results vary. Calling one of them sets called.
func watchedFunctions(called *bool) template.FuncMap {
	functions, originals := fixedFunctions(0), sprig.TxtFuncMap()
	for name := range functions {
		original := reflect.ValueOf(originals[name])
		functions[name] = reflect.MakeFunc(original.Type(), func(arguments []reflect.Value) []reflect.Value {
			*called = true
			if original.Type().IsVariadic() {
				return original.CallSlice(arguments)
			}
			return original.Call(arguments)
		}).Interface()
	}
	return functions
}
