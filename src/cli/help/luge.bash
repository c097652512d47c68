# Completion of luge for bash. `luge --complete` knows the commands and their options.
# shellcheck shell=bash

_luge() {
    # Bash splits --format=json and std::sort at the punctuation.
    local words=() starts=() index
    for ((index = 1; index <= COMP_CWORD; index++)); do
        if [[ $index -gt 1 && (${COMP_WORDS[index]} =~ ^[=:]+$ || ${COMP_WORDS[index - 1]} =~ ^[=:]+$) ]]; then
            words[-1]+=${COMP_WORDS[index]}
        else
            words+=("${COMP_WORDS[index]}")
            starts+=("$index")
        fi
    done

    local sort own_words
    { read -r sort own_words && mapfile -t COMPREPLY; } < <("${1/#\~/$HOME}" --complete "${words[@]}" 2>/dev/null)
    COMPREPLY=("${COMPREPLY[@]%%$'\t'*}")
    case $sort in
        files) compopt -o default ;;
        folders) compopt -o dirnames ;;
        program)
            if declare -F _command_offset >/dev/null; then
                _command_offset "${starts[own_words]}"
            else
                compopt -o default
                if [[ ${starts[own_words]} -eq $COMP_CWORD && $2 != */* ]]; then
                    mapfile -t COMPREPLY < <(compgen -c -- "$2")
                fi
            fi
            ;;
    esac
}

complete -F _luge luge
