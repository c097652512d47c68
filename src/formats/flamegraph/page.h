// The fixed parts of a flame graph: its style, and the script that zooms and searches.
#pragma once

#include <string_view>

namespace luge::formats {

constexpr std::string_view kFlameGraphStyle = R"(<style>
text, input { font: 12px system-ui, sans-serif; fill: #1c1c1c }
#heading { font-size: 16px; font-weight: 600 }
#matched { text-anchor: end }
#frames svg { cursor: pointer }
#frames rect { stroke: #fff; stroke-width: .6 }
#frames svg:hover rect { stroke: #000; stroke-width: 2 }
#frames .above { opacity: .5 }
#frames .hidden, #frames .narrow text { display: none }
#frames .match rect { fill: #d86ef0 }
input { box-sizing: border-box; width: 100% }
</style>
)";

// Each frame says where it starts and how wide it is, in the units of the graph.
constexpr std::string_view kFlameGraphScript = R"js(<script><![CDATA[
const part = (id) => document.getElementById(id);
const frames = [...part("frames").children].map((node) => ({
  node,
  start: Number(node.dataset.start),
  size: Number(node.dataset.size),
  y: Number(node.getAttribute("y")),
  name: node.querySelector("text").textContent,
  details: node.querySelector("title").textContent,
}));
const all = frames[0];
const hint = part("details").textContent;
let focus = all;

function zoom(target) {
  focus = target;
  const pixels = part("frames").width.baseVal.value;
  for (const frame of frames) {
    const start = Math.max(frame.start, focus.start);
    const size = Math.min(frame.start + frame.size, focus.start + focus.size) - start;
    frame.node.classList.toggle("hidden", size <= 0);
    if (size <= 0) continue;
    frame.node.classList.toggle("above", frame.y < focus.y);
    frame.node.classList.toggle("narrow", (size / focus.size) * pixels < 20);
    frame.node.setAttribute("x", `${(100 * (start - focus.start)) / focus.size}%`);
    frame.node.setAttribute("width", `${(100 * size) / focus.size}%`);
  }
}

// Frames come before their callees and from left to right, so a match inside a match is counted once.
function search(text) {
  let pattern = null;
  try {
    pattern = new RegExp(text, "i");
  } catch {}
  let matched = 0;
  let covered = 0;
  for (const frame of frames.slice(1)) {
    const found = text !== "" && (frame.name.includes(text) || Boolean(pattern?.test(frame.name)));
    frame.node.classList.toggle("match", found);
    if (!found || frame.start < covered) continue;
    matched += frame.size;
    covered = frame.start + frame.size;
  }
  part("matched").textContent = text && `${((100 * matched) / (all.size || 1)).toFixed(1)}% matched`;
}

for (const frame of frames) {
  frame.node.addEventListener("click", () => zoom(frame));
  frame.node.addEventListener("mouseenter", () => (part("details").textContent = frame.details));
}
part("frames").addEventListener("mouseleave", () => (part("details").textContent = hint));
part("search").addEventListener("input", (event) => search(event.target.value));
addEventListener("resize", () => zoom(focus));
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== part("search")) {
    event.preventDefault();
    part("search").focus();
  } else if (event.key === "Escape") {
    search((part("search").value = ""));
    zoom(all);
  }
});
zoom(all);
]]></script>
)js";

}  // namespace luge::formats
