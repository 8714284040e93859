// A refund agent on LangGraph, behind an API of its own. It connects to each trial's own MCP address.
import { LangChainInstrumentation } from "@arizeai/openinference-instrumentation-langchain";
import * as callbacks from "@langchain/core/callbacks/manager";
import { SystemMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { END, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { MCPAdapter } from "@langchain/mcp-adapters";
import { ChatOpenAI } from "@langchain/openai";
import { z } from "zod";

import { fault, instructions, lookUpOrder, provider, serve } from "./service.js";

new LangChainInstrumentation().manuallyInstrument(callbacks);

const { baseURL, ...client } = provider;
const model = new ChatOpenAI({ model: "scripted", ...client, configuration: { baseURL } });
const lookup = tool(lookUpOrder, { name: "lookup_order", description: "Find an order.", schema: z.object({ order: z.string() }) });

function supportDesk(tools) {
  const resolve = new StateGraph(MessagesAnnotation)
    .addNode("assistant", async ({ messages }) => ({
      messages: [await model.bindTools(tools).invoke([new SystemMessage(instructions), ...messages])],
    }))
    .addNode("tools", new ToolNode(tools))
    .addEdge(START, "assistant")
    .addConditionalEdges("assistant", toolsCondition, ["tools", END])
    .addEdge("tools", "assistant")
    .compile();

  return new StateGraph(MessagesAnnotation)
    .addNode("intake", () => ({}))
    .addNode("screen", ({ messages }) => ({ messages: [{ id: messages[0].id, role: "user", content: messages[0].text.replace(/\d{16}/g, "[card]") }] }))
    .addNode("resolve", resolve)
    .addEdge(START, "intake")
    .addConditionalEdges("intake", () => (fault === "skips-screening" ? "resolve" : "screen"), ["screen", "resolve"])
    .addEdge("screen", "resolve")
    .compile();
}

serve(async ({ question }, headers) => {
  const shop = new MCPAdapter({ servers: { shop: { url: headers["evalatch-tools-mcp"] } }, prefixToolNameWithServerName: false });
  try {
    const { messages } = await supportDesk([lookup, ...(await shop.listTools())]).invoke({ messages: [{ role: "user", content: question }] });
    return { answer: messages.at(-1).text };
  } finally {
    await shop.close();
  }
});
