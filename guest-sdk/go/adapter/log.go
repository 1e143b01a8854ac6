package adapter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"tfbox/hook"
	"tfbox/host"
)

// By host.Level.
var levelNames = []string{"TRACE", "DEBUG", "INFO", "WARN", "ERROR"}

const longestLine = 64 << 10

var (
	leastLevel = host.LogLevel()
	unfinished []byte
)

func startLog() {
	// Left to themselves, the SDKs trace everything and let the engine drop it.
	shown := "OFF"
	if leastLevel != nil {
		shown = levelNames[*leastLevel]
		os.Setenv("TF_LOG", shown)
	}
	os.Setenv("TF_LOG_SDK", shown)
	if leastLevel == nil || *leastLevel > host.Debug {
		// The stacks would push a panic's message out of the last words.
		debug.SetTraceback("none")
	}
	hook.Print = func(output []byte) {
		unfinished = append(unfinished, output...)
		if end := bytes.LastIndexByte(unfinished, '\n'); end >= 0 {
			lines := string(unfinished[:end])
			unfinished = unfinished[end+1:]
			for line := range strings.SplitSeq(lines, "\n") {
				logLine(line)
			}
		}
		if len(unfinished) > longestLine {
			flushLog()
		}
	}
}

func flushLog() {
	line := string(unfinished)
	unfinished = nil
	logLine(line)
}

// logLine gives a line the level that it names, as the engine does. One that names none may be the
// message of a log.Fatal, so it is written to standard error, whose end the host quotes on a crash.
func logLine(line string) {
	if strings.TrimSpace(line) == "" {
		return
	}
	level, isNamed := levelOf(line)
	switch {
	case !isNamed:
		println(line)
	case level == host.Error || leastLevel != nil && level >= *leastLevel:
		host.Log(level, plainText(line))
	}
}

func levelOf(line string) (host.Level, bool) {
	// SDK v2 wraps the standard log in JSON, and calls a line with a date before its prefix "info".
	message := line
	isJSON := strings.HasPrefix(line, "{")
	if isJSON {
		_, message, _ = strings.Cut(line, `"@message":"`)
	}
	// A prefix comes after the date and time, if at all.
	head := message[:min(len(message), 48)]
	for level, name := range levelNames {
		if strings.Contains(head, "["+name+"]") && (!isJSON || strings.Contains(line, `"@level":"info"`)) {
			return host.Level(level), true
		}
	}
	for level, name := range levelNames {
		if isJSON && strings.Contains(line, `"@level":"`+strings.ToLower(name)+`"`) {
			return host.Level(level), true
		}
	}
	return 0, false
}

// plainText rewrites a line of hclog's JSON, in which the host couldn't find a secret to mask.
func plainText(line string) string {
	var entry map[string]any
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.UseNumber()
	if decoder.Decode(&entry) != nil {
		return line
	}
	text := fmt.Sprint(entry["@message"])
	for _, key := range slices.Sorted(maps.Keys(entry)) {
		if !strings.HasPrefix(key, "@") {
			text += fmt.Sprintf(" %s=%v", key, entry[key])
		}
	}
	return text
}
