package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

var seed = 42

func nextInt(bound int) int {
	seed = (seed*1664525 + 1013904223) & 0x7fffffff
	return seed * bound >> 31
}

func pickItem[T any](items []T) T { return items[nextInt(len(items))] }

func mixHash(hash, value int) int { return (hash*31 + value) % 10000019 }

func hashText(hash int, text string) int {
	for _, char := range text {
		hash = mixHash(hash, int(char))
	}
	return hash
}

type Values = map[string]any
type Filter func(any) any

type Scope struct {
	values Values
	parent *Scope
}

func (s *Scope) resolvePath(path []string) any {
	value, ok := s.values[path[0]]
	if !ok {
		return s.parent.resolvePath(path)
	}
	for _, key := range path[1:] {
		value = value.(Values)[key]
	}
	return value
}

type Node interface {
	render(*Scope, *strings.Builder)
}

type TextNode string

func (n TextNode) render(_ *Scope, out *strings.Builder) { out.WriteString(string(n)) }

type VariableNode struct {
	path    []string
	filters []Filter
}

var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func (n *VariableNode) render(scope *Scope, out *strings.Builder) {
	value := scope.resolvePath(n.path)
	for _, filter := range n.filters {
		value = filter(value)
	}
	out.WriteString(escaper.Replace(fmt.Sprint(value)))
}

type SectionNode struct {
	kind     string
	path     []string
	children []Node
}

func (n *SectionNode) renderChildren(scope *Scope, out *strings.Builder) {
	for _, child := range n.children {
		child.render(scope, out)
	}
}

func (n *SectionNode) render(scope *Scope, out *strings.Builder) {
	value := scope.resolvePath(n.path)
	if n.kind == "if" {
		if value.(bool) {
			n.renderChildren(scope, out)
		}
		return
	}
	for _, item := range value.([]Values) {
		n.renderChildren(&Scope{item, scope}, out)
	}
}

func parseTemplate(source string, filters map[string]Filter) *SectionNode {
	stack := []*SectionNode{{kind: "root"}}
	for {
		current := stack[len(stack)-1]
		text, rest, found := strings.Cut(source, "{{")
		current.children = append(current.children, TextNode(text))
		if !found {
			return current
		}
		var tag string
		tag, source, _ = strings.Cut(rest, "}}")
		switch tag[0] {
		case '#':
			kind, path, _ := strings.Cut(tag[1:], " ")
			section := &SectionNode{kind: kind, path: strings.Split(path, ".")}
			current.children = append(current.children, section)
			stack = append(stack, section)
		case '/':
			stack = stack[:len(stack)-1]
		default:
			parts := strings.Split(tag, "|")
			node := &VariableNode{path: strings.Split(strings.TrimSpace(parts[0]), ".")}
			for _, name := range parts[1:] {
				node.filters = append(node.filters, filters[strings.TrimSpace(name)])
			}
			current.children = append(current.children, node)
		}
	}
}

func generateOrder(id int) Values {
	var items []Values
	total := 0
	for range 1 + nextInt(6) {
		title := pickItem([]string{"salt & pepper", "green tea", "cable <2m>", "desk lamp", "notebook"})
		quantity, price := 1+nextInt(4), 99+nextInt(9000)
		items = append(items, Values{"title": title, "quantity": quantity, "price": price, "gift": nextInt(5) == 0})
		total += quantity * price
	}
	customer := Values{"name": pickItem([]string{"ana", "bruno", "chen", "dara"}), "city": pickItem([]string{"Oslo", "Lima", "Kyoto"})}
	return Values{"id": id, "customer": customer, "items": items, "total": total, "freeShipping": total > 30000}
}

func main() {
	size, _ := strconv.Atoi(os.Args[1])
	filters := map[string]Filter{
		"upper":      func(v any) any { return strings.ToUpper(v.(string)) },
		"capitalize": func(v any) any { return strings.ToUpper(v.(string)[:1]) + v.(string)[1:] },
		"money":      func(v any) any { return fmt.Sprintf("$%d.%02d", v.(int)/100, v.(int)%100) },
	}
	template := parseTemplate("<h1>Order {{id}}</h1><p>Dear {{customer.name | capitalize}},</p><ul>"+
		"{{#each items}}<li>{{quantity}} x {{title | capitalize}} at {{price | money}}"+
		"{{#if gift}} (gift from {{customer.name}}){{/if}}</li>{{/each}}</ul><p>Total: {{total | money}}</p>"+
		"{{#if freeShipping}}<p>Free shipping to {{customer.city | upper}}</p>{{/if}}", filters)
	hash, totalLength := 0, 0
	for id := range size {
		var message strings.Builder
		template.renderChildren(&Scope{generateOrder(id), nil}, &message)
		totalLength += message.Len()
		hash = hashText(hash, message.String())
	}
	fmt.Printf("%d\n%d\n", totalLength, hash)
}
