package regex

import "strings"

type opcode uint8

const (
	opMatch         opcode = iota
	opText                 // match text
	opClass                // match from min to max members of class
	opLineStart            // match ^
	opLineEnd              // match $
	opBackReference        // match what lies between register and register+1
	opSave                 // store the position in register
	opJump                 // go to target
	opFork                 // try the next instruction and then target, or the reverse if reluctant
	// A repeated group is opLoopStart, opLoopTest, opLoopEnter, the group, and a
	// jump back to opLoopTest. The count of turns is in register, and the
	// position at the start of the last turn is in register+1.
	opLoopStart
	opLoopTest // choose between another turn and target
	opLoopEnter
)

type instruction struct {
	op        opcode
	reluctant bool
	target    int32
	register  int32
	min, max  int
	text      string
	class     *class
}

func (re *Regexp) add(in instruction) (address int) {
	re.program = append(re.program, in)
	return len(re.program) - 1
}

// patchTarget makes the instruction at an address lead to the next one to be added.
func (re *Regexp) patchTarget(address int) { re.program[address].target = int32(len(re.program)) }

func (re *Regexp) emit(n *node) {
	switch n.kind {
	case character:
		re.add(instruction{op: opText, text: string(n.character)})
	case characterClass:
		re.add(instruction{op: opClass, class: n.class, min: 1, max: 1})
	case lineStart:
		re.add(instruction{op: opLineStart})
	case lineEnd:
		re.add(instruction{op: opLineEnd})
	case backReference:
		re.stateless = false
		re.add(instruction{op: opBackReference, register: int32(2 * n.number)})
	case group:
		re.add(instruction{op: opSave, register: int32(2 * n.number)})
		re.emit(n.children[0])
		re.add(instruction{op: opSave, register: int32(2*n.number + 1)})
	case repetition:
		re.emitRepetition(n)
	case sequence:
		re.emitSequence(n.children)
	case choice:
		re.emitChoice(n.children)
	}
}

func (re *Regexp) emitSequence(pieces []*node) {
	for len(pieces) > 0 {
		var text strings.Builder
		for ; len(pieces) > 0 && pieces[0].kind == character; pieces = pieces[1:] {
			text.WriteRune(pieces[0].character)
		}
		if text.Len() > 0 {
			re.add(instruction{op: opText, text: text.String()})
		}
		if len(pieces) > 0 {
			re.emit(pieces[0])
			pieces = pieces[1:]
		}
	}
}

func (re *Regexp) emitChoice(branches []*node) {
	var exits []int
	for _, branch := range branches[:len(branches)-1] {
		fork := re.add(instruction{op: opFork})
		re.emit(branch)
		exits = append(exits, re.add(instruction{op: opJump}))
		re.patchTarget(fork)
	}
	re.emit(branches[len(branches)-1])
	for _, exit := range exits {
		re.patchTarget(exit)
	}
}

func (re *Regexp) emitRepetition(n *node) {
	body := n.children[0]
	repeat := instruction{op: opClass, class: body.class, min: n.min, max: n.max, reluctant: n.reluctant}
	switch {
	case body.kind == character:
		repeat.class = (&class{ranges: []runeRange{{body.character, body.character}}}).seal()
		re.add(repeat)
	case body.kind == characterClass:
		re.add(repeat)
	case n.min == 0 && n.max == 1:
		fork := re.add(instruction{op: opFork, reluctant: n.reluctant})
		re.emit(body)
		re.patchTarget(fork)
	default:
		repeat.op, repeat.register = opLoopTest, int32(re.registers)
		re.registers += 2
		re.stateless = re.stateless && n.min <= 1 && n.max == unbounded
		re.add(instruction{op: opLoopStart, register: repeat.register})
		test := re.add(repeat)
		re.add(instruction{op: opLoopEnter, register: repeat.register})
		re.emit(body)
		re.add(instruction{op: opJump, target: int32(test)})
		re.patchTarget(test)
	}
}
