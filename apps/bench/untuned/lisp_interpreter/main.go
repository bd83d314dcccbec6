package main

import (
	"fmt"
	"os"
	"slices"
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

type Pair struct{ head, tail any }
type Procedure = func([]any) any
type UnboundSymbol string

type Environment struct {
	variables map[string]any
	parent    *Environment
}

func (e *Environment) getVariable(name string) any {
	for ; e != nil; e = e.parent {
		if value, ok := e.variables[name]; ok {
			return value
		}
	}
	panic(UnboundSymbol(name))
}

type Reader struct {
	tokens   []string
	position int
}

var spacer = strings.NewReplacer("(", " ( ", ")", " ) ")

func (r *Reader) readForm() any {
	token := r.tokens[r.position]
	r.position++
	if token != "(" {
		if number, err := strconv.Atoi(token); err == nil {
			return number
		}
		return token
	}
	var items []any
	for r.tokens[r.position] != ")" {
		items = append(items, r.readForm())
	}
	r.position++
	return items
}

func evaluateForm(form any, scope *Environment) any {
	switch atom := form.(type) {
	case int:
		return form
	case string:
		return scope.getVariable(atom)
	}
	items := form.([]any)
	switch keyword, _ := items[0].(string); keyword {
	case "if":
		if evaluateForm(items[1], scope).(bool) {
			return evaluateForm(items[2], scope)
		}
		return evaluateForm(items[3], scope)
	case "define":
		scope.variables[items[1].(string)] = evaluateForm(items[2], scope)
		return nil
	case "lambda":
		return func(values []any) any {
			inner := &Environment{map[string]any{}, scope}
			for i, name := range items[1].([]any) {
				inner.variables[name.(string)] = values[i]
			}
			return evaluateForm(items[2], inner)
		}
	}
	procedure, values := evaluateForm(items[0], scope).(Procedure), make([]any, len(items)-1)
	for i, argument := range items[1:] {
		values[i] = evaluateForm(argument, scope)
	}
	return procedure(values)
}

func evaluateSource(source string, scope *Environment) (value any, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case UnboundSymbol:
			err = fmt.Errorf("unbound symbol: %s", cause)
		default:
			panic(cause)
		}
	}()
	reader := Reader{tokens: strings.Fields(spacer.Replace(source))}
	return evaluateForm(reader.readForm(), scope), nil
}

func buildList(values []any) (list any) {
	for _, value := range slices.Backward(values) {
		list = &Pair{value, list}
	}
	return list
}

var library = []string{
	"(define map (lambda (f xs) (if (null? xs) nil (cons (f (car xs)) (map f (cdr xs))))))",
	"(define fold (lambda (f acc xs) (if (null? xs) acc (fold f (f acc (car xs)) (cdr xs)))))",
	"(define insert (lambda (x xs) (if (null? xs) (list x) (if (< x (car xs)) (cons x xs) (cons (car xs) (insert x (cdr xs)))))))",
	"(define sort (lambda (xs) (fold (lambda (acc x) (insert x acc)) nil xs)))",
	"(define gcd (lambda (a b) (if (= b 0) a (gcd b (mod a b)))))",
	"(define digest (lambda (xs) (fold (lambda (h x) (mod (+ (* h 31) x) 65521)) 0 xs)))",
}

func main() {
	size, _ := strconv.Atoi(os.Args[1])
	globals := &Environment{variables: map[string]any{
		"nil": nil, "list": buildList,
		"+":     func(v []any) any { return v[0].(int) + v[1].(int) },
		"*":     func(v []any) any { return v[0].(int) * v[1].(int) },
		"mod":   func(v []any) any { return v[0].(int) % v[1].(int) },
		"<":     func(v []any) any { return v[0].(int) < v[1].(int) },
		"=":     func(v []any) any { return v[0] == v[1] },
		"null?": func(v []any) any { return v[0] == nil },
		"cons":  func(v []any) any { return &Pair{v[0], v[1]} },
		"car":   func(v []any) any { return v[0].(*Pair).head },
		"cdr":   func(v []any) any { return v[0].(*Pair).tail },
	}}
	for _, source := range library {
		evaluateSource(source, globals)
	}
	hash, errorCount := 0, 0
	for range size {
		numbers := make([]string, 5+nextInt(20))
		for i := range numbers {
			numbers[i] = strconv.Itoa(1 + nextInt(999))
		}
		operator := pickItem([]string{"+", "*", "gcd", "mod", "+", "*", "gcd", "expt"})
		source := fmt.Sprintf("(digest (sort (map (lambda (x) (%s x %d)) (list %s))))", operator, 2+nextInt(500), strings.Join(numbers, " "))
		if value, err := evaluateSource(source, globals); err != nil {
			errorCount++
		} else {
			hash = mixHash(hash, value.(int))
		}
	}
	fmt.Printf("%d\n%d\n", errorCount, hash)
}
