package importer

import (
	"maps"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// agentCore is Amazon Bedrock AgentCore's predefined and simulated scenarios.
type agentCore struct{}

func (agentCore) name() string { return "agentcore" }

func (agentCore) recognises(file *source) bool {
	return !file.has("scenario") && file.has("turns", "actorprofile", "maxturns", "exampleid")
}

func (agentCore) read(j *job, file *source) error {
	j.head(file).drop("schematype")
	j.used["trajectory"] = true
	j.each(file, func(d *draft, c *object) {
		d.ID = strings.TrimSpace(c.text("scenarioid", "exampleid"))
		c.drop("schematype")
		c.leaveOut("scenariodescription", "exampleid")
		d.readMetadataOf(c, "metadata")
		if c.has("turns") {
			var exchanges []exchange
			for _, turn := range c.children("turns") {
				exchanges = append(exchanges, exchange{input: d.message(turn.value("input")), reply: turn.text("expectedresponse")})
			}
			d.converse(exchanges)
		} else {
			readActor(d, c)
		}
		d.assert(c.texts(betweenSentences, "assertions")...)
		if c.has("expectedtrajectory") {
			d.expectCalls(&d.Expect, callsNamed(c.texts(betweenNames, "expectedtrajectory")), j.trajectory(Exact))
		}
	})
	return nil
}

func readActor(d *draft, c *object) {
	if !c.has("actorprofile", "maxturns") {
		d.ask(c.value("input"))
		return
	}
	actor, opening := c.child("actorprofile"), ""
	if input := d.message(c.value("input")); input != nil {
		opening = *input
	}
	persona, traits := []string{actor.text("context")}, actor.child("traits").rest()
	for _, name := range slices.Sorted(maps.Keys(traits)) {
		trait, isText := asText(traits[name])
		if !isText {
			trait = jsonvalue.String(traits[name])
		}
		persona = append(persona, name+": "+trait)
	}
	turns, given := c.number("maxturns")
	if !given {
		turns = 10
	} else if turns < 1 || turns > v1alpha1.MaxTurns {
		d.todo("set simulate.maxTurns; it was %v, and must be 1 to %d", turns, v1alpha1.MaxTurns)
		turns = 0
	}
	if d.simulate(actor.text("goal"), opening, persona...); d.Simulate != nil {
		d.Simulate.MaxTurns = int32(turns)
	}
}
