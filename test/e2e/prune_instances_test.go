package e2e

import (
	"net/http"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

func TestPruningAnOwnInstanceBlocks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(gadgets, gadget))
	next, folder := w.file(gadgets), t.TempDir()
	block := finding(t, w.plan(2, applyCommand(next)...), check.DataLoss, check.Block)
	w.wantList("objects", knobNames(block), "one")
	w.wantField(oneGadget, "{.spec.size}", "1")

	w.apply(next, "--accept", block.ID, "--backup-dir", folder)
	path, _ := onlyBackup(t, folder)
	w.kubectl("create", "-f", path)
	w.wantField(oneGadget, "{.spec.size}", "1")
}

func TestPruningAnotherCustomResourceWarnsAndSavesIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.create(gadgets)
	w.awaitCRD(gadgetCRD)
	w.apply(w.file(configMap("a", ""), gadget))
	w.create(replace(gadget, "name: one", "name: unrelated"))
	folder := t.TempDir()
	finding(t, w.apply(w.file(configMap("a", "")), "--backup-dir", folder), check.DataLoss, check.Warn)
	path, _ := onlyBackup(t, folder)
	w.kubectl("create", "-f", path) // This fails unless the file has only what is gone.
	w.wantField(oneGadget, "{.spec.size}", "1")
}

func TestRollbackOnFailureRetainsAnInstanceThatTheAttemptAdded(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(gadgets, configMap("old", "")))
	refused, _ := w.proxied(sandboxtest.Once(writeTo("configmaps/old"), sandboxtest.Answer(http.StatusForbidden)))
	r := refused.opgrade(1, applyCommand(w.file(gadgets, gadget), "--rollback-on-failure")...)
	wantText(t, r.stderr, "Retained Gadget", "rolled back to revision 1")
	w.wantField(oneGadget, "{.spec.size}", "1")
}
