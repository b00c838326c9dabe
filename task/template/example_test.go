package template_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/steward/steward/task/template"
)

const notesSchema = `{
	"type": "object",
	"properties": {
		"style": {"type": "string", "enum": ["bullet", "narrative"], "default": "bullet"},
		"words": {"type": "integer", "minimum": 10, "description": "The longest summary"}
	}
}`

func Example() {
	t, err := template.New("Summarize in {{style}} style, in {{words}} words.", json.RawMessage(notesSchema))
	if err != nil {
		log.Fatal(err)
	}
	r, err := t.Render(json.RawMessage(`{"words": 50}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Text)

	_, err = t.Render(json.RawMessage(`{"words": 5, "styel": "bullet"}`))
	fmt.Println(err)
	// Output:
	// Summarize in bullet style, in 50 words.
	// inputs.words: must be at least 10
	// inputs.styel: is not a known field; did you mean "style"?
}

func ExampleTemplate_Fields() {
	t, err := template.New("{{style}} {{words}}", json.RawMessage(notesSchema))
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range t.Fields() {
		line, _ := json.Marshal(f)
		fmt.Println(string(line))
	}
	// Output:
	// {"name":"style","type":"string","enum":["bullet","narrative"],"default":"bullet","required":false}
	// {"name":"words","description":"The longest summary","type":"integer","required":true}
}

func ExampleTemplate_ParseInputs() {
	t, err := template.New("{{style}} {{words}}", json.RawMessage(notesSchema))
	if err != nil {
		log.Fatal(err)
	}
	inputs, err := t.ParseInputs(map[string]string{"words": "50", "style": "narrative"})
	fmt.Println(string(inputs), err)
	// Output: {"style":"narrative","words":50} <nil>
}

func ExampleEscape() {
	fmt.Println(template.Escape("Explain what {{range}} does."))
	// Output: Explain what {{"{{"}}range}} does.
}
