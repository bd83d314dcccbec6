package main

import (
	"fmt"
	"maps"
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

func hashText(hash int, text string) int {
	for _, char := range text {
		hash = mixHash(hash, int(char))
	}
	return hash
}

type Shift struct {
	name              string
	start, end, sales int
}

type Deduction struct {
	label   string
	compute func(int) int
}

type Contract interface{ computeGross([]Shift) int }

type Employee struct {
	name, department string
	contract         Contract
	deductions       []Deduction
}

type Salaried struct{ rate int }
type Hourly struct{ rate int }
type Sales struct{ rate int }

func (c Salaried) computeGross([]Shift) int { return c.rate * 40 }

func (c Hourly) computeGross(shifts []Shift) int {
	minutes, lateShifts := 0, 0
	for _, shift := range shifts {
		minutes += shift.end - shift.start
		if shift.end > 20*60 {
			lateShifts++
		}
	}
	return (minutes*2+max(0, minutes-2400))*c.rate/120 + lateShifts*1500
}

func (c Sales) computeGross(shifts []Shift) int {
	sales := 0
	for _, shift := range shifts {
		sales += shift.sales
	}
	return c.rate*25 + sales*4/100
}

var taxBrackets = []struct{ threshold, percent int }{{180000, 40}, {90000, 28}, {25000, 15}}

func computeTax(amount int) (tax int) {
	for _, bracket := range taxBrackets {
		if amount > bracket.threshold {
			tax += (amount - bracket.threshold) * bracket.percent / 100
			amount = bracket.threshold
		}
	}
	return tax
}

func formatTime(minutes int) string { return fmt.Sprintf("%02d:%02d", minutes/60, minutes%60) }

func formatLine(label string, cents int) string {
	return fmt.Sprintf("%-12s%8d.%02d", label, cents/100, cents%100)
}

func parseInt(text string) int {
	value, _ := strconv.Atoi(text)
	return value
}

func parseTime(text string) int {
	hours, minutes, _ := strings.Cut(text, ":")
	return parseInt(hours)*60 + parseInt(minutes)
}

func generateTimesheet(employees []Employee) string {
	var lines []string
	for _, employee := range employees {
		for range 4 + nextInt(3) {
			start := 360 + nextInt(400)
			end := start + 360 + nextInt(240)
			lines = append(lines, fmt.Sprintf("%s,%s,%s,%d", employee.name, formatTime(start), formatTime(end), nextInt(300000)))
		}
	}
	return strings.Join(lines, "\n")
}

func parseShift(line string) Shift {
	fields := strings.Split(line, ",")
	return Shift{fields[0], parseTime(fields[1]), parseTime(fields[2]), parseInt(fields[3])}
}

func generateEmployee(id int) Employee {
	name := pickItem([]string{"Abe", "Costa", "Diaz", "Haas", "Okoye"}) + " " + strconv.Itoa(id)
	department := pickItem([]string{"assembly", "finance", "retail", "shipping", "support"})
	rate, pensionPercent := 1500+nextInt(4000), 2+nextInt(6)
	contract := pickItem([]Contract{Salaried{rate}, Sales{rate}, Hourly{rate}, Hourly{rate}})
	deductions := []Deduction{{"Pension", func(gross int) int { return gross * pensionPercent / 100 }}}
	if id%3 == 0 {
		deductions = append(deductions, Deduction{"Health", func(gross int) int { return min(4500, gross/20) }})
	}
	return Employee{name, department, contract, deductions}
}

func main() {
	size, _ := strconv.Atoi(os.Args[1])
	employees, costs, hash := make([]Employee, 500), map[string]int{}, 0
	for id := range employees {
		employees[id] = generateEmployee(id)
	}
	for week := range size {
		shifts := map[string][]Shift{}
		for line := range strings.SplitSeq(generateTimesheet(employees), "\n") {
			shift := parseShift(line)
			shifts[shift.name] = append(shifts[shift.name], shift)
		}
		for _, employee := range employees {
			gross := employee.contract.computeGross(shifts[employee.name])
			taxable := gross
			lines := []string{fmt.Sprintf("%s, week %d", employee.name, week+1), formatLine("Gross", gross)}
			for _, deduction := range employee.deductions {
				amount := deduction.compute(gross)
				taxable -= amount
				lines = append(lines, formatLine(deduction.label, amount))
			}
			tax := computeTax(taxable)
			lines = append(lines, formatLine("Tax", tax), formatLine("Net", taxable-tax))
			hash = hashText(hash, strings.Join(lines, "\n"))
			costs[employee.department] += gross
		}
	}
	for _, department := range slices.Sorted(maps.Keys(costs)) {
		fmt.Println(department, costs[department])
	}
	fmt.Println(hash)
}
