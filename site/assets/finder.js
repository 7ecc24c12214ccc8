// A search box that leads to one of the pages in its list. It opens a page only if the name can mean no other.

// host/products.py does the same.
function plainWords(text) {
  const words = text.toLowerCase().replace(/\((r|tm)\)/g, " ").match(/[a-z0-9]+/g) ?? [];
  return words.filter((word) => word !== "cpu" && word !== "processor");
}

// The start of a word is enough, but the start of a number is another number.
function hasWordLike(choice, typedWord) {
  if (/\d/.test(typedWord)) return choice.words.includes(typedWord);
  return choice.words.some((word) => word.startsWith(typedWord));
}

function choicesFor(typed, choices) {
  const words = plainWords(typed);
  const fits = (pattern) => pattern.test(words.join(" "));
  if (words.length === 0) return { matches: [], isSure: false };
  const named = choices.filter((choice) => choice.patterns.some(fits));
  const possible = choices.filter((choice) => named.includes(choice) || choice.guesses.some(fits));
  if (possible.length > 0) return { matches: possible, isSure: named.length === 1 && possible.length === 1 };
  return { matches: choices.filter((choice) => words.every((word) => hasWordLike(choice, word))), isSure: false };
}

function adviceOn(typed, { matches, isSure }) {
  if (isSure || !typed.trim()) return "";
  if (matches.length === 1) return "Is it this one? To be sure, type the whole model name that lscpu prints.";
  if (matches.length > 1) return "Which one is it? To be sure, type the whole model name that lscpu prints.";
  return "This name is not known here. Type the whole model name that lscpu prints, or choose from the whole list.";
}

function readChoice(item) {
  const expressions = (list) => JSON.parse(list).map((pattern) => new RegExp(pattern));
  return {
    item,
    words: plainWords(`${item.textContent} ${item.dataset.words}`),
    patterns: expressions(item.dataset.patterns),
    guesses: expressions(item.dataset.guesses),
  };
}

function setUpFinder(finder) {
  const form = finder.querySelector("form");
  const [input, found, message] = ["input", ".found", "output"].map((selector) => form.querySelector(selector));
  const choices = [...finder.querySelectorAll("details li")].map(readChoice);
  input.addEventListener("input", () => {
    const answer = choicesFor(input.value, choices);
    found.replaceChildren(...answer.matches.map((choice) => choice.item.cloneNode(true)));
    message.value = adviceOn(input.value, answer);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const first = found.querySelector("a");
    if (choicesFor(input.value, choices).isSure) first.click();
    else first?.focus();
  });
  finder.querySelector("details").open = false;
  form.hidden = false;
}

document.querySelectorAll(".finder").forEach(setUpFinder);
