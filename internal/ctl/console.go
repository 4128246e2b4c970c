package ctl

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// A Console is a command's standard streams.
type Console struct {
	in io.Reader
	// lines reads in, and bounds a line's length.
	lines *bufio.Scanner
	// out keeps its first error for Flush.
	out       *bufio.Writer
	questions io.Writer

	format          string
	aligned         bool // a person is reading
	quiet, headless bool
}

// NewConsole takes a command's streams.
func NewConsole(command *cobra.Command) *Console {
	_, aligned := terminal(command.OutOrStdout())
	return &Console{
		in: command.InOrStdin(), lines: bufio.NewScanner(command.InOrStdin()),
		out: bufio.NewWriter(command.OutOrStdout()), questions: command.ErrOrStderr(), aligned: aligned,
	}
}

func terminal(stream any) (descriptor int, ok bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// printf makes every argument that is a string printable.
func (c *Console) printf(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = printable(text)
		}
	}
	fmt.Fprintf(c.out, format+"\n", args...)
}

// notef prints what a script has no use for.
func (c *Console) notef(format string, args ...any) {
	if !c.quiet {
		c.printf(format, args...)
	}
}

// password asks at a terminal, with no echo, and otherwise reads a line.
func (c *Console) password(prompt string) (password string, err error) {
	if descriptor, ok := terminal(c.in); ok {
		fmt.Fprint(c.questions, prompt+": ")
		typed, err := term.ReadPassword(descriptor)
		if fmt.Fprintln(c.questions); err != nil {
			return "", err
		}
		password = string(typed)
	} else if c.lines.Scan() {
		password = c.lines.Text()
	}
	if password == "" || !utf8.ValidString(password) {
		return "", errors.New("no password was given; type one, or send it on standard input as a line of UTF-8")
	}
	return password, nil
}

// newPassword has a person type it twice.
func (c *Console) newPassword() (string, error) {
	password, err := c.password("New password")
	if _, typed := terminal(c.in); err != nil || !typed {
		return password, err
	}
	if again, _ := c.password("Again"); again != password {
		return "", errors.New("the two passwords differ; nothing was changed")
	}
	return password, nil
}

// confirm takes anything but a yes for a no.
func (c *Console) confirm(question string) bool {
	if c.out.Flush() != nil {
		return false
	}
	fmt.Fprint(c.questions, question+" [y/N] ")
	c.lines.Scan()
	answer := strings.ToLower(strings.TrimSpace(c.lines.Text()))
	return answer == "y" || answer == "yes"
}

// printable escapes, as Go does, all that a terminal would act on or not show.
func printable(text string) string {
	return escape(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// printableJSON is printable for JSON, whose meaning it keeps. Encoders leave DEL,
// the C1 controls and the marks that reverse text as they are.
func printableJSON(text []byte) string {
	return escape(string(text), func(r rune) (escaped string) {
		if r == '\n' || r == '\t' { // In a string they are escaped already.
			return string(r)
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	})
}

func escape(text string, as func(rune) string) string {
	var escaped strings.Builder
	for _, r := range text { // A byte that is not UTF-8 becomes U+FFFD.
		if unicode.IsGraphic(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(as(r))
		}
	}
	return escaped.String()
}
