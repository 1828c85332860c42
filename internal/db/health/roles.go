package health

import "slices"

// The roles that a process can report.
const (
	API     = "api"
	Worker  = "worker"
	Console = "console"
)

// Running counts the processes that have a role.
func Running(processes []Process, role string) (n int) {
	for _, p := range processes {
		if slices.Contains(p.Roles, role) {
			n++
		}
	}
	return n
}

// Distinct lists the problems of all processes. One that several report in the same words is listed once.
func Distinct(processes []Process) (problems []Problem) {
	for _, process := range processes {
		for _, p := range process.Problems {
			if !slices.Contains(problems, p) {
				problems = append(problems, p)
			}
		}
	}
	return problems
}
