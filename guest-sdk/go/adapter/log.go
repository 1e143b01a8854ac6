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
	"sync"

	"tfbox/hook"
	"tfbox/host"
)

// levelNames is indexed by host.Level.
var levelNames = []string{"TRACE", "DEBUG", "INFO", "WARN", "ERROR"}

const longestLine = 64 << 10

var (
	leastLevel = host.LogLevel()
	unfinished []byte
	printing   sync.Mutex
)

func startLog() {
	// By default, the SDKs log everything at trace level and leave the filtering to the engine.
	shown := "OFF"
	if leastLevel != nil {
		shown = levelNames[*leastLevel]
		os.Setenv("TF_LOG", shown)
	}
	// A part of the SDKs that has no level of its own prepares each line before it drops it.
	for _, part := range []string{"", "_FRAMEWORK", "_HELPER_SCHEMA", "_MUX", "_PROTO"} {
		os.Setenv("TF_LOG_SDK"+part, shown)
	}
	if leastLevel == nil || *leastLevel > host.Debug {
		// Stack traces would push a panic's message out of the final output that the host quotes.
		debug.SetTraceback("none")
	}
	hook.Print = func(output []byte) {
		printing.Lock()
		defer printing.Unlock()
		unfinished = append(unfinished, output...)
		if end := bytes.LastIndexByte(unfinished, '\n'); end >= 0 {
			lines := string(unfinished[:end])
			unfinished = unfinished[end+1:]
			for line := range strings.SplitSeq(lines, "\n") {
				logLine(line)
			}
		}
		if len(unfinished) > longestLine {
			logUnfinished()
		}
	}
}

func flushLog() {
	printing.Lock()
	defer printing.Unlock()
	logUnfinished()
}

func logUnfinished() {
	logLine(string(unfinished))
	unfinished = nil
}

// logLine logs a line at the level that it names, as the engine does. A line without a level may
// come from log.Fatal, so it is written to standard error, whose tail the host quotes on a crash.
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
	// SDK v2 wraps the standard log in JSON, and labels a line "info" if a date comes before its
	// level prefix.
	message := line
	isJSON := strings.HasPrefix(line, "{")
	if isJSON {
		_, message, _ = strings.Cut(line, `"@message":"`)
	}
	// The level prefix, if there is one, follows the date and time.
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

// plainText converts a line of hclog's JSON to plain text, because the host couldn't find and mask
// a secret in its JSON-escaped form.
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
