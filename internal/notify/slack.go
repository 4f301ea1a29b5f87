package notify

import (
	"fmt"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// maxSlackText is the length above which Slack refuses the text of a block.
const maxSlackText = 3000

// slackMessage is the body for an incoming webhook of Slack.
type slackMessage struct {
	Text   string       `json:"text"`
	Blocks []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type    string    `json:"type"`
	BlockID string    `json:"block_id,omitempty"`
	Text    slackText `json:"text"`
}

type slackText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

var headlines = map[v1.Occasion]string{
	v1.OnFailed:           "has failed",
	v1.OnStalled:          "is stalled",
	v1.OnAwaitingApproval: "awaits approval",
	v1.OnRejected:         "has a plan that was rejected",
	v1.OnDrifted:          "has drifted",
	v1.OnExpiring:         "is about to expire",
	v1.OnSucceeded:        "has succeeded",
}

func newSlackMessage(stack *v1.Stack, notice v1.Notice, link string) slackMessage {
	headline := fmt.Sprintf("Stack %s/%s %s", stack.Namespace, stack.Name, headlines[notice.Occasion])
	title := "*" + headline + "*"
	if link != "" {
		title += " <" + slackEscaper.Replace(link) + "|Open>"
	}
	blocks := []slackBlock{{Type: "section", BlockID: notice.ID, Text: slackText{Type: "mrkdwn", Text: title}}}
	// A Pulumi program can influence the message. In a block of plain text, Slack does not turn it into mentions, links or markup.
	details := protocol.Clip(slackEscaper.Replace(view.Paragraph(notice.Message)), maxSlackText)
	if details != "" {
		blocks = append(blocks, slackBlock{Type: "section", Text: slackText{Type: "plain_text", Text: details}})
	}
	return slackMessage{Text: headline, Blocks: blocks}
}
