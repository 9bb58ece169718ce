"""The tutorial's surprisals, as a competent user would take them."""

import math
import sys

import pandas as pd
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

table, name = pd.read_csv(sys.argv[1]), "openai-community/gpt2"
tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForCausalLM.from_pretrained(name)
tokenizer.pad_token = tokenizer.eos_token
pairs = zip(table["Sentence"], table["Verb"], strict=True)
texts = [tokenizer.bos_token + text[: text.index(f" {verb} ")] + f" {verb}" for text, verb in pairs]
batch = tokenizer(texts, padding=True, return_tensors="pt")
rows, last = range(len(texts)), batch["attention_mask"].sum(1) - 1
with torch.inference_mode():
    log_p = model(**batch).logits[rows, last - 1].log_softmax(-1)
table["value"] = -log_p[rows, batch["input_ids"][rows, last]] / math.log(2)
table.to_csv(sys.argv[2], index=False)
