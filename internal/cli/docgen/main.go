// Command docgen writes the command reference from the commands' own help.
package main

//go:generate go run . ../../../docs/commands.md

import (
	"fmt"
	"log"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: docgen FILE")
	}
	if err := os.WriteFile(os.Args[1], []byte(reference(cli.Commands())), 0o644); err != nil {
		log.Fatal(err)
	}
}

// reference returns the whole reference as one Markdown page. cobra's own generator would write a file for each
// command.
func reference(root *cobra.Command) string {
	var page strings.Builder
	page.WriteString("<!-- Generated from internal/cli by go generate. DO NOT EDIT. -->\n\n# Commands\n")
	for _, group := range root.Groups() {
		index(&page, root, group)
	}
	page.WriteString("\n`opgrade completion` prints a script for [shell completion](install.md#shell-completion).\n")
	page.WriteString("\n## Every command\n")
	block(&page, "text", root.Long)
	block(&page, "text", root.PersistentFlags().FlagUsagesWrapped(width))
	page.WriteString("\nkubectl's other connection flags, such as `--server`, `--token` and `--as-group`, work too.\n")
	for _, cmd := range root.Commands() {
		section(&page, cmd, "##")
	}
	return page.String()
}

// index writes a table that links to the commands of one group.
func index(page *strings.Builder, root *cobra.Command, group *cobra.Group) {
	fmt.Fprintf(page, "\n%s\n\n| command | purpose |\n|---|---|\n", group.Title)
	for _, top := range root.Commands() {
		if top.GroupID != group.ID {
			continue
		}
		for _, cmd := range leaves(top) {
			path := cmd.CommandPath()
			fmt.Fprintf(page, "| [`%s`](#%s) | %s |\n", path, strings.ReplaceAll(path, " ", "-"), cmd.Short)
		}
	}
}

// width is the column at which flag descriptions wrap.
const width = 110

// leaves returns the visible commands at or below cmd that have no subcommands.
func leaves(cmd *cobra.Command) []*cobra.Command {
	if !cmd.IsAvailableCommand() {
		return nil
	}
	if !cmd.HasAvailableSubCommands() {
		return []*cobra.Command{cmd}
	}
	var all []*cobra.Command
	for _, child := range cmd.Commands() {
		all = append(all, leaves(child)...)
	}
	return all
}

var exampleIndent = regexp.MustCompile(`(?m)^  `)

func section(page *strings.Builder, cmd *cobra.Command, heading string) {
	if !cmd.IsAvailableCommand() {
		return
	}
	fmt.Fprintf(page, "\n%s %s\n\n%s.\n", heading, cmd.CommandPath(), cmd.Short)
	flags := cmd.NonInheritedFlags().FlagUsagesWrapped(width)
	if cmd.HasAvailableSubCommands() {
		block(page, "text", cmd.Long, flags)
	} else {
		block(page, "text", cmd.UseLine(), cmd.Long, flags)
		block(page, "sh", exampleIndent.ReplaceAllString(cmd.Example, ""))
	}
	for _, child := range cmd.Commands() {
		section(page, child, heading+"#")
	}
}

// block writes the non-empty parts as one fenced code block. Help is plain text, which Markdown would otherwise reflow
// and misinterpret.
func block(page *strings.Builder, language string, parts ...string) {
	var paragraphs []string
	for _, part := range parts {
		if part = strings.Trim(part, "\n"); part != "" {
			paragraphs = append(paragraphs, part)
		}
	}
	if len(paragraphs) > 0 {
		fmt.Fprintf(page, "\n```%s\n%s\n```\n", language, strings.Join(paragraphs, "\n\n"))
	}
}
