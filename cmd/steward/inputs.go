package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/internal/textfile"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/task"
	"github.com/steward/steward/task/template"
)

// inputFlags give a task its inputs.
type inputFlags struct {
	Input     []string `short:"i" sep:"none" placeholder:"KEY=VALUE" help:"An input, read as the type that the task's schema gives it; repeatable."`
	InputJSON string   `placeholder:"FILE" help:"A JSON object of inputs, or - for standard input. --input overrides it."`
}

func (f inputFlags) read(t task.Task) (json.RawMessage, error) {
	text := map[string]string{}
	for _, pair := range f.Input {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("--input %q: write KEY=VALUE", pair)
		} else if _, twice := text[key]; twice {
			return nil, fmt.Errorf("--input %s is given twice: write a list with commas, or as JSON", key)
		}
		text[key] = value
	}
	tmpl, err := template.New(t.Template, t.Inputs)
	if err != nil {
		return nil, err
	}
	typed, err := tmpl.ParseInputs(text)
	if f.InputJSON == "" {
		return typed, err
	} else if bad, ok := errors.AsType[*invalid.Error](err); ok {
		// The file may hold the inputs that the flags lack.
		bad.Problems = slices.DeleteFunc(bad.Problems, func(p invalid.Problem) bool {
			_, given := text[strings.TrimPrefix(p.Field, "inputs.")]
			return !given && strings.Contains(p.Message, "required")
		})
	}
	if err != nil {
		return nil, err
	}

	data, err := readFile(f.InputJSON)
	if err != nil {
		return nil, err
	}
	decoded, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.InputJSON, err)
	}
	var inputs, overrides map[string]json.RawMessage
	if !strings.HasPrefix(strings.TrimSpace(decoded), "{") {
		return nil, fmt.Errorf("%s: must hold a JSON object of inputs", f.InputJSON)
	} else if _, err := jsontree.Parse([]byte(decoded)); err != nil { // A map would hide a repeated key.
		return nil, textfile.In(f.InputJSON, err)
	} else if len(text) == 0 {
		return json.RawMessage(decoded), nil
	}
	if err := errors.Join(json.Unmarshal([]byte(decoded), &inputs), json.Unmarshal(typed, &overrides)); err != nil {
		return nil, err
	}
	maps.Copy(inputs, overrides)
	return jsonx.Marshal(inputs)
}
