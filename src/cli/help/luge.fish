# Completion of luge for fish. `luge --complete` knows the commands and their options.

function __luge_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l answer ($words[1] --complete $words[2..] "$typed" 2>/dev/null)
    set -l option (string match -r -- '^--[^=]*=' "$typed")
    set -l value (string replace -r -- '^--[^=]*=' '' "$typed")
    switch "$answer[1]"
        case files
            string join \n -- "$option"(__fish_complete_path "$value")
        case folders
            string join \n -- "$option"(__fish_complete_directories "$value")
        case 'program *'
            set -l first (math (string split ' ' $answer[1])[2] + 2)
            complete --do-complete (string join ' ' -- (string escape -- $words[$first..]) "$typed")
        case words
            string join \n -- "$option"$answer[2..]
    end
end

complete --command luge --no-files --arguments '(__luge_complete)'
