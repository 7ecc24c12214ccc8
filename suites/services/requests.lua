-- Has wrk ask for the files 1 to N in turn. Its argument is N.
local requests = {}
local latest = 0

function init(arguments)
    for number = 1, tonumber(arguments[1]) do
        requests[number] = wrk.format(nil, "/" .. number)
    end
end

function request()
    latest = latest % #requests + 1
    return requests[latest]
end

function done(summary)
    print(string.format("Bytes in an answer: %.1f", summary.bytes / summary.requests))
end
