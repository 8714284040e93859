package otlp

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/spans"
)

// decodeJSON and decodeProto count a batch's items first, since an empty span takes two bytes to send and hundreds to hold.
func decodeJSON(data []byte) ([]spans.Span, error) {
	if err := jsonvalue.Bounded(data); err != nil {
		return nil, err
	}
	return spans.DecodeJSON(data)
}

func decodeProto(data []byte) ([]spans.Span, error) {
	if countItems(data, exportRequest, 0) > jsonvalue.MaxItems {
		return nil, jsonvalue.ErrTooManyItems
	}
	return spans.DecodeProto(data)
}

func undecodable(err error) *refusal {
	if errors.Is(err, jsonvalue.ErrTooManyItems) {
		return tooManyItems
	}
	return malformed(err)
}

// messageType is one of trace.proto and common.proto.
type messageType int

const (
	scalar messageType = iota
	exportRequest
	resourceSpans
	resourceMessage
	entityRef
	scopeSpans
	withAttributesAt3 // a scope or an event
	spanMessage
	linkMessage
	keyValue
	anyValue
	valueList
	keyValueList
	listedText
)

// fields has, by number, those that hold messages or lists.
var fields = [listedText + 1][]struct {
	holds    messageType
	repeated bool
}{
	exportRequest:     {1: {resourceSpans, true}},
	resourceSpans:     {1: {resourceMessage, false}, 2: {scopeSpans, true}, 1000: {scopeSpans, true}},
	resourceMessage:   {1: {keyValue, true}, 3: {entityRef, true}},
	entityRef:         {3: {listedText, true}, 4: {listedText, true}},
	scopeSpans:        {1: {withAttributesAt3, false}, 2: {spanMessage, true}},
	withAttributesAt3: {3: {keyValue, true}},
	spanMessage:       {9: {keyValue, true}, 11: {withAttributesAt3, true}, 13: {linkMessage, true}},
	linkMessage:       {4: {keyValue, true}},
	keyValue:          {2: {anyValue, false}},
	anyValue:          {5: {valueList, false}, 6: {keyValueList, false}},
	valueList:         {1: {anyValue, true}},
	keyValueList:      {1: {keyValue, true}},
}

// countItems leaves what is malformed or too deep for the decoder to refuse.
func countItems(data []byte, of messageType, depth int) (count int) {
	for fields[of] != nil && depth < jsonvalue.MaxDepth && count <= jsonvalue.MaxItems {
		number, kind, length := protowire.ConsumeField(data)
		if length < 0 {
			break
		}
		if int(number) < len(fields[of]) && fields[of][number].holds != scalar && kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(data)
			content, _ := protowire.ConsumeBytes(data[tag:])
			if count += countItems(content, fields[of][number].holds, depth+1); fields[of][number].repeated {
				count++
			}
		}
		data = data[length:]
	}
	return count
}
