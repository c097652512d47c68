#compdef luge
# Completion of luge for zsh. `luge --complete` knows the commands and their options.

local -a answer offers
answer=("${(@f)$(${(Q)~words[1]} --complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
[[ $answer[1] == program* ]] || compset -P 1 '--*='
case $answer[1] in
    files) _files ;;
    folders) _files -/ ;;
    program*)
        local -i own_words=$((${answer[1]#program } + 1))
        shift $own_words words
        ((CURRENT -= own_words))
        _normal
        ;;
    words)
        offers=(${${answer[2,-1]%$'\t'}/$'\t'/:})
        _describe word offers
        ;;
esac
