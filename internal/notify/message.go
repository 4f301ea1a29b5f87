// Package notify delivers a Stack's notices to the receivers in its spec.notify.
package notify

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// cloudEvent is the structured form of CloudEvents 1.0.
type cloudEvent struct {
	SpecVersion string    `json:"specversion"`
	ID          string    `json:"id"`
	Source      string    `json:"source"`
	Type        string    `json:"type"`
	Subject     string    `json:"subject"`
	Time        time.Time `json:"time"`
	ContentType string    `json:"datacontenttype"`
	Data        eventData `json:"data"`
}

type eventData struct {
	Namespace string `json:"namespace"`
	Stack     string `json:"stack"`
	Reason    string `json:"reason,omitempty"`
	Message   string `json:"message,omitempty"`
	Run       string `json:"run,omitempty"`
	Revision  string `json:"revision,omitempty"`
	URL       string `json:"url,omitempty"`
}

// slackMessage keeps a program's words in a block of plain text, in which Slack sees no mention, link or markup.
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

var (
	slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	headlines    = map[v1.Occasion]string{
		v1.OnFailed: "has failed", v1.OnStalled: "is stalled", v1.OnAwaitingApproval: "awaits approval",
		v1.OnDrifted: "has drifted", v1.OnExpiring: "is about to expire", v1.OnSucceeded: "has succeeded",
	}
)

// compose returns the same bytes for each attempt.
func compose(stack *v1.Stack, notice v1.Notice, to Receiver, page view.Page) (body []byte, header http.Header) {
	link, contentType := page.Of(stack.Namespace, stack.Name, notice.Run), "application/cloudevents+json"
	if to.Format == v1.FormatSlack {
		headline := fmt.Sprintf("Stack %s/%s %s", stack.Namespace, stack.Name, headlines[notice.Occasion])
		message := slackMessage{Text: headline, Blocks: []slackBlock{{Type: "section", BlockID: notice.ID, Text: slackText{"mrkdwn", "*" + headline + "*"}}}}
		if link != "" {
			message.Blocks[0].Text.Text += " <" + slackEscaper.Replace(link) + "|Open>"
		}
		if text := protocol.Clip(slackEscaper.Replace(view.Paragraph(notice.Message)), 3000); text != "" { // Slack refuses more
			message.Blocks = append(message.Blocks, slackBlock{Type: "section", Text: slackText{"plain_text", text}})
		}
		body, _ = json.Marshal(message) // it always encodes
		contentType = "application/json"
	} else {
		body, _ = json.Marshal(cloudEvent{ // it always encodes
			SpecVersion: "1.0", ID: notice.ID, Source: "/apis/pulumi.com/v1/namespaces/" + stack.Namespace + "/stacks/" + stack.Name,
			Type: "io.stackjob.stack." + string(notice.Occasion), Subject: stack.Name, Time: notice.Time.UTC(), ContentType: "application/json",
			Data: eventData{stack.Namespace, stack.Name, notice.Reason, notice.Message, notice.Run, notice.Revision, link},
		})
	}
	header = http.Header{"Content-Type": {contentType}, "Idempotency-Key": {notice.ID}}
	if to.Key != "" {
		signature := hmac.New(sha256.New, []byte(to.Key))
		signature.Write(body)
		header.Set("X-Signature", fmt.Sprintf("sha256=%x", signature.Sum(nil)))
	}
	return body, header
}
