package history

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
)

func sampleRevision() (Revision, Content) {
	object := func(name string) []*kube.Object {
		return []*kube.Object{{Object: map[string]any{
			"apiVersion": "apps/v1", "kind": "Deployment", "metadata": map[string]any{"name": name, "namespace": "ns"},
			"spec": map[string]any{"replicas": int64(1)},
		}}}
	}
	mark := func(path string) []plan.Mark {
		return []plan.Mark{{Object: kube.IDOf(object("shipped")[0]), Path: path}}
	}
	return Revision{
			Installation: "op", Number: 7, Status: Failed, Operation: plan.Rollback, Version: "1.2.3", Source: "op.yaml", Package: "widget",
			Time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Digest: "abc", Restores: 5, Error: "timed out",
		}, Content{
			Objects: object("shipped"), Retained: object("retained"), Saved: object("saved"),
			Namespace: "ns", Mirrors: kube.Mirrors{"a.example": "b.example"}, WatchNamespaces: []string{"shop"},
			Edits: mark("spec.replicas"), GuessedFields: mark("spec.paused"),
		}
}

// TestFormat1Opens reads a revision as it was stored. The file must never change.
func TestFormat1Opens(t *testing.T) {
	t.Parallel()
	var stored corev1.Secret
	text, err := os.ReadFile("testdata/revision-format-1.yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &stored)
	}
	if err != nil {
		t.Fatal(err)
	}
	wantRevision, wantContent := sampleRevision()
	content, err := decodeContent(stored.Data[contentKey])
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(wantContent, content) + cmp.Diff(wantRevision, decodeSummary(stored.ObjectMeta), cmp.AllowUnexported(Revision{}), cmpopts.EquateErrors()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func gzipped(content []byte, times int) []byte {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = zip.Write(content)
	_ = zip.Close()
	return bytes.Repeat(packed.Bytes(), times)
}

func TestCompressionBombIsRefused(t *testing.T) {
	t.Parallel()
	if _, err := decodeContent(gzipped(make([]byte, 1<<20), 900)); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v, want an error that names the limit", err)
	}
}

func FuzzRevision(f *testing.F) {
	revision, _ := sampleRevision()
	for _, content := range []string{`{"objects":[{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a"}}]}`, `{"objects":[null]}`, `{"saved":[{}]}`, `[]`} {
		f.Add(summary(revision), []byte(content))
	}
	f.Fuzz(func(t *testing.T, text string, plain []byte) {
		r := decodeSummary(metav1.ObjectMeta{Annotations: map[string]string{formatAnnotation: format, summaryAnnotation: text}})
		content, err := decodeContent(gzipped(plain, 1))
		if err != nil {
			return
		}
		secrets, err := encode(r, content)
		if err != nil {
			t.Fatal(err)
		}
		again, err := decodeContent(secrets[0].Data[contentKey])
		if before, after := (source.Release{Objects: content.Objects}), (source.Release{Objects: again.Objects}); err != nil || before.Digest() != after.Digest() {
			t.Errorf("the objects do not survive being stored again: %v", err)
		}
	})
}

func TestSurplus(t *testing.T) {
	t.Parallel()
	// An upper-case letter is a succeeded revision, and a lower-case one a failed attempt at that release.
	for revisions, want := range map[string]string{
		"ABCDEFGHIJ":    "[]",
		"ABCDEFGHIJkl":  "[1 2]",
		"Abbbbbbbbbbb":  "[2 3]",
		"ABcdefghijklm": "[1]",
		"aaaaaaaaaaa":   "[1]",
	} {
		var log Log
		for i, letter := range strings.Split(revisions, "") {
			r := Revision{Number: i + 1, Status: Failed, Digest: strings.ToLower(letter)}
			if letter != r.Digest {
				r.Status = Succeeded
			}
			log = append(log, r)
		}
		var numbers []int
		for _, r := range log.Surplus() {
			numbers = append(numbers, r.Number)
		}
		if got := fmt.Sprint(numbers); got != want {
			t.Errorf("%s: %s, want %s", revisions, got, want)
		}
	}
}
