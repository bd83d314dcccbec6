package main

import (
	"fmt"
	"os"
	"regexp"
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

func hashText(hash int, text string) int {
	for _, char := range text {
		hash = mixHash(hash, int(char))
	}
	return hash
}

var tokenPattern = regexp.MustCompile(`[a-z]+|[0-9]+|\S`)
var precedence = map[string]int{"+": 1, "-": 1, "*": 2, "%": 2}
var headings = [][2]int{{1, 0}, {1, 1}, {0, 1}, {-1, 1}, {-1, 0}, {-1, -1}, {0, -1}, {1, -1}}

type Instruction struct {
	opcode, name string
	number       int
}

type Compiler struct {
	tokens []string
	code   []Instruction
}

func (c *Compiler) peekToken() string {
	if len(c.tokens) == 0 {
		return "]"
	}
	return c.tokens[0]
}

func (c *Compiler) readToken() string {
	token := c.tokens[0]
	c.tokens = c.tokens[1:]
	return token
}

func (c *Compiler) emitInstruction(opcode, name string, number int) {
	c.code = append(c.code, Instruction{opcode, name, number})
}

func (c *Compiler) compileExpression(minPrecedence int) {
	token := c.readToken()
	if number, err := strconv.Atoi(token); err == nil {
		c.emitInstruction("push", "", number)
	} else {
		c.emitInstruction("load", token, 0)
	}
	for precedence[c.peekToken()] >= minPrecedence {
		operator := c.readToken()
		c.compileExpression(precedence[operator] + 1)
		c.emitInstruction(operator, "", 0)
	}
}

func (c *Compiler) compileBlock() []Instruction {
	for c.peekToken() != "]" {
		command, name := c.readToken(), ""
		if command == "set" {
			name = c.readToken()
		}
		c.compileExpression(1)
		start := len(c.code)
		c.emitInstruction(command, name, 0)
		if command == "repeat" {
			c.readToken()
			c.compileBlock()
			c.readToken()
			c.emitInstruction("jump", "", start)
			c.code[start].number = len(c.code)
		}
	}
	return c.code
}

type Turtle struct {
	x, y, heading int
	canvas        []byte
}

func (t *Turtle) moveForward(distance int) {
	step, stroke := headings[t.heading], `-\|/`[t.heading%4]
	for range distance {
		t.x, t.y = (t.x+step[0]+32)%32, (t.y+step[1]+32)%32
		t.canvas[t.y*32+t.x] = stroke
	}
}

type Stack []int

func (s *Stack) push(value int) { *s = append(*s, value) }

func (s *Stack) pop() int {
	value := (*s)[len(*s)-1]
	*s = (*s)[:len(*s)-1]
	return value
}

func runCode(code []Instruction, turtle *Turtle) (stepCount int) {
	var stack Stack
	variables := map[string]int{}
	for counter := 0; counter < len(code); stepCount++ {
		instruction := &code[counter]
		counter++
		switch instruction.opcode {
		case "push":
			stack.push(instruction.number)
		case "load":
			stack.push(variables[instruction.name])
		case "set":
			variables[instruction.name] = stack.pop()
		case "forward":
			turtle.moveForward(stack.pop())
		case "right":
			turtle.heading = (turtle.heading + stack.pop()) % 8
		case "jump":
			counter = instruction.number
		case "repeat":
			if remaining := stack.pop(); remaining > 0 {
				stack.push(remaining - 1)
			} else {
				counter = instruction.number
			}
		default:
			right, left := stack.pop(), stack.pop()
			switch instruction.opcode {
			case "+":
				stack.push(left + right)
			case "-":
				stack.push(left - right)
			case "*":
				stack.push(left * right)
			default:
				stack.push(left % right)
			}
		}
	}
	return stepCount
}

func generateBlock(depth int) string {
	statements, kindCount := make([]string, 3+nextInt(3)), 3
	if depth > 0 {
		kindCount = 5
	}
	for i := range statements {
		name, number := pickItem([]string{"side", "angle", "gap"}), 2+nextInt(7)
		switch nextInt(kindCount) {
		case 0:
			statements[i] = fmt.Sprintf("set %s %s * %d %% 23 + side %% 5 + 1", name, name, number)
		case 1:
			statements[i] = fmt.Sprintf("forward %s %% %d + 3 - 1", name, number)
		case 2:
			statements[i] = fmt.Sprintf("right %s + %d", name, number)
		default:
			statements[i] = fmt.Sprintf("repeat %d [ %s ]", number, generateBlock(depth-1))
		}
	}
	return strings.Join(statements, "\n")
}

func main() {
	size, _ := strconv.Atoi(os.Args[1])
	hash, stepCount := 0, 0
	for range size {
		turtle := &Turtle{x: 16, y: 16, canvas: slices.Repeat([]byte{' '}, 32*32)}
		compiler := Compiler{tokens: tokenPattern.FindAllString(generateBlock(3), -1)}
		stepCount += runCode(compiler.compileBlock(), turtle)
		hash = hashText(hash, string(turtle.canvas))
	}
	fmt.Printf("%d\n%d\n", stepCount, hash)
}
